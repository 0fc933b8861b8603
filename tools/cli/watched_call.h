// Making a call under --timeout, --trace and --profile.
#ifndef WEFT_TOOLS_CLI_WATCHED_CALL_H_
#define WEFT_TOOLS_CLI_WATCHED_CALL_H_

#include <functional>
#include <memory>
#include <span>

#include "weft/tools/cli/commands.h"
#include "weft/tools/cli/prepared_call.h"
#include "weft/tools/common/error_printer.h"
#include "weft/tools/common/watchdog.h"

namespace weft::tools {

// Calls the function and waits for all its work. Then hands the results to `use_results`, reports
// those that failed, and gives the trace and profile that `options` ask for.
//
// A timeout ends the process with status 1, as a stuck kernel cannot be stopped in any other way.
// It first says which ops were pending, and gives the trace and profile so far.
Status CallOnce(const CallOptions& options, const PreparedCall& call, ErrorPrinter& errors,
                const std::function<void(std::span<const AsyncValue>)>& use_results);

// The timeout alone, for calls that must not pay for being followed. Null if there is none.
std::unique_ptr<Watchdog> StartTimeout(const CallOptions& options, const PreparedCall& call,
                                       ErrorPrinter& errors);

// Most failures have been shown as diagnostics already, but a cancellation has not.
void ReportFailedResults(const Function& function, std::span<const AsyncValue> results,
                         ErrorPrinter& errors);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_CLI_WATCHED_CALL_H_
