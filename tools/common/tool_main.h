// How `weft` and the TFRT drivers turn errors into an exit status.
#ifndef WEFT_TOOLS_COMMON_TOOL_MAIN_H_
#define WEFT_TOOLS_COMMON_TOOL_MAIN_H_

#include <functional>

#include "weft/status.h"
#include "weft/tools/common/error_printer.h"

namespace weft::tools {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitBadUsage = 2;

// Runs `body`, and reports what it returns or throws, and a failure to write stdout. Returns the
// exit status: 0 unless `errors` has had an error.
int RunTool(ErrorPrinter& errors, const std::function<Status()>& body);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_COMMON_TOOL_MAIN_H_
