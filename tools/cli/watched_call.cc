#include "weft/tools/cli/watched_call.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <vector>

#include "absl/strings/str_cat.h"
#include "weft/executor/trace.h"
#include "weft/tools/common/files.h"
#include "weft/tools/common/text.h"
#include "weft/tools/common/tool_main.h"
#include "weft/tools/report/trace_forms.h"

namespace weft::tools {
namespace {

constexpr size_t kMaxPendingListed = 20;
// How long an expired run waits for stdout, which a stuck kernel or reader may hold for ever.
constexpr std::chrono::milliseconds kFlushGrace(200);

Status GiveReports(const CallOptions& options, const Trace& trace) {
  if (!options.wants_reports()) return {};
  const TraceReport report = trace.Report();
  if (options.profile) PrintToStderr(ProfileText(report));
  if (report.dropped_spans != 0) {
    PrintToStderr(absl::StrCat("weft: note: the trace and the critical path leave out the last ",
                               Plural(report.dropped_spans, "kernel run"), "\n"));
  }
  if (!options.trace) return {};
  return WriteOutput(*options.trace, [&](const ByteSink& sink) { WriteChromeTrace(report, sink); });
}

std::string DescribePending(const std::vector<TracedOp>& pending, ErrorPrinter& errors) {
  std::string text;
  for (const TracedOp& op : std::span(pending).first(std::min(pending.size(), kMaxPendingListed))) {
    text += errors.FormatNote(op.location, absl::StrCat("'", op.kernel, "' is still pending"));
  }
  if (pending.size() > kMaxPendingListed) {
    text += errors.FormatNote({}, "and " + Plural(pending.size() - kMaxPendingListed, "more op"));
  }
  return text;
}

[[noreturn]] void ExitOnTimeout(const CallOptions& options, const Function& function,
                                const Trace* trace, ErrorPrinter& errors) {
  const std::string message = absl::StrCat(
      "timeout: '", function.name(), "' did not finish within ", FormatDuration(*options.timeout));
  std::string text =
      errors.Format(Status(StatusCode::kDeadlineExceeded, message).At(function.location()));
  if (trace != nullptr) text += DescribePending(trace->Pending(), errors);

  const std::future<int> flushed = std::async(std::launch::async, std::fflush, stdout);
  const bool stdout_is_free = flushed.wait_for(kFlushGrace) == std::future_status::ready;
  std::fputs(text.c_str(), stderr);
  if (trace != nullptr && stdout_is_free) errors.Report(GiveReports(options, *trace));
  std::_Exit(kExitFailure);
}

std::unique_ptr<Watchdog> StartTimeout(const CallOptions& options, const PreparedCall& call,
                                       const Trace* trace, ErrorPrinter& errors) {
  if (!options.timeout) return nullptr;
  return std::make_unique<Watchdog>(
      std::chrono::ceil<Watchdog::Clock::duration>(*options.timeout),
      [&, trace] { ExitOnTimeout(options, call.function, trace, errors); });
}

}  // namespace

Status CallOnce(const CallOptions& options, const PreparedCall& call, ErrorPrinter& errors,
                const std::function<void(std::span<const AsyncValue>)>& use_results) {
  const RequestContext request;
  std::unique_ptr<Trace> trace;
  if (options.wants_reports() || options.timeout) {
    trace = std::make_unique<Trace>(
        call.program, request,
        options.wants_reports() ? Trace::Level::kEverything : Trace::Level::kPendingOnly);
  }
  auto timeout = StartTimeout(options, call, trace.get(), errors);
  WEFT_ASSIGN_OR_RETURN(const auto results, call.function.Call(call.arguments, &request));
  call.host->Quiesce();
  timeout.reset();

  use_results(results);
  ReportFailedResults(call.function, results, errors);
  return trace != nullptr ? GiveReports(options, *trace) : Status();
}

std::unique_ptr<Watchdog> StartTimeout(const CallOptions& options, const PreparedCall& call,
                                       ErrorPrinter& errors) {
  return StartTimeout(options, call, nullptr, errors);
}

void ReportFailedResults(const Function& function, std::span<const AsyncValue> results,
                         ErrorPrinter& errors) {
  for (const AsyncValue& result : results)
    errors.Report(OrAt(result.status(), function.location()));
}

}  // namespace weft::tools
