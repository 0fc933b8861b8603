#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <vector>

#include "weft/executor/inspect.h"
#include "weft/gpu.h"
#include "weft/tools/cli/commands.h"
#include "weft/tools/cli/prepared_call.h"
#include "weft/tools/cli/watched_call.h"
#include "weft/tools/common/files.h"
#include "weft/tools/report/json.h"

namespace weft::tools {
namespace {

using Clock = std::chrono::steady_clock;

// Reading the clock takes about 25 ns, so quicker calls are timed in batches at least this long.
// Longer batches would hide the slow calls that the 99th percentile is there to show.
constexpr Duration kShortestSample = std::chrono::microseconds(4);
constexpr size_t kFewestSamples = 3;
// 32 MB of them.
constexpr size_t kMostSamples = size_t{1} << 22;
// The warm-up's length, as a share of the measurement's.
constexpr double kWarmUpShare = 0.2;

// Discards what is written to stdout for as long as it lives.
class MutedStdout {
 public:
  MutedStdout() : saved_(dup(STDOUT_FILENO)) {
    const int sink = open("/dev/null", O_WRONLY);
    if (saved_ < 0 || sink < 0) throw StatusError(ErrnoStatus("redirect standard output"));
    Redirect(sink);
  }
  MutedStdout(const MutedStdout&) = delete;
  MutedStdout& operator=(const MutedStdout&) = delete;
  ~MutedStdout() { Redirect(saved_); }

 private:
  static void Redirect(int descriptor) {
    std::fflush(stdout);
    dup2(descriptor, STDOUT_FILENO);
    close(descriptor);
  }

  int saved_;
};

// The time of one call, from each of several batches of `batch` calls.
struct Samples {
  size_t batch = 1;
  std::vector<Duration> sorted;

  size_t runs() const { return batch * sorted.size(); }
  Duration Percentile(size_t percent) const { return sorted[sorted.size() * percent / 100]; }
};

// A GPU's results are ready as soon as their work is queued, so they do not mark a call's end.
bool UsesGpu(const Program& program) {
  const auto& strings = DefinitionOf(program).strings;
  return std::ranges::count(strings, TypeName<gpu::DeviceTensor>()) != 0 ||
         std::ranges::count(strings, TypeName<gpu::Module>()) != 0;
}

class Sampler {
 public:
  Sampler(const CallOptions& options, const PreparedCall& call, ErrorPrinter& errors)
      : call_(call),
        errors_(errors),
        uses_gpu_(UsesGpu(call.program)),
        timeout_(StartTimeout(options, call, errors)) {}

  // Takes at least one sample, and stops at the first error.
  Samples Collect(size_t batch, Duration duration, size_t fewest) {
    Samples samples{.batch = batch};
    const Clock::time_point start = Clock::now();
    do {
      samples.sorted.push_back(TimeBatch(batch) / batch);
    } while (!errors_.has_errors() && samples.sorted.size() < kMostSamples &&
             (samples.sorted.size() < fewest || Clock::now() - start < duration));
    std::ranges::sort(samples.sorted);
    return samples;
  }

 private:
  Duration TimeBatch(size_t batch) {
    if (timeout_ != nullptr) timeout_->Restart();
    const Clock::time_point start = Clock::now();
    for (size_t i = 0; i < batch; ++i) {
      const Result<std::vector<AsyncValue>> results = call_.function.Call(call_.arguments);
      if (std::ranges::any_of(*results, [](const AsyncValue& v) { return v.type() == nullptr; })) {
        ReportFailedResults(call_.function, *results, errors_);
      }
      if (uses_gpu_) call_.host->Quiesce();
    }
    const Duration elapsed = Clock::now() - start;
    call_.host->Quiesce();
    return elapsed;
  }

  const PreparedCall& call_;
  ErrorPrinter& errors_;
  const bool uses_gpu_;
  std::unique_ptr<Watchdog> timeout_;
};

Samples Measure(const BenchOptions& options, const PreparedCall& call, ErrorPrinter& errors) {
  Sampler sampler(options.call, call, errors);
  const Samples warm_up = sampler.Collect(1, options.duration * kWarmUpShare, 1);
  if (errors.has_errors()) return {};
  const Duration typical = std::max(warm_up.Percentile(50), Duration(1));
  return sampler.Collect(1 + static_cast<size_t>(kShortestSample / typical), options.duration,
                         kFewestSamples);
}

// The first call checks the function, and says where it is stuck if it times out. A trace or a
// profile is of one more call at the end, so that it is warm and does not disturb the timing.
Result<Samples> CallRepeatedly(const BenchOptions& options, const PreparedCall& call,
                               ErrorPrinter& errors) {
  const MutedStdout muted;
  const auto ignore_results = [](std::span<const AsyncValue>) {};
  WEFT_RETURN_IF_ERROR(CallOnce({.timeout = options.call.timeout}, call, errors, ignore_results));
  if (errors.has_errors()) return Samples();
  Samples samples = Measure(options, call, errors);
  if (options.call.wants_reports()) {
    WEFT_RETURN_IF_ERROR(CallOnce(options.call, call, errors, ignore_results));
  }
  return samples;
}

}  // namespace

Status Bench(const BenchOptions& options, ErrorPrinter& errors) {
  if (options.call.trace == "-") {
    return {StatusCode::kInvalidArgument, "bench prints its own results; give --trace a file"};
  }
  WEFT_ASSIGN_OR_RETURN(const PreparedCall call, PrepareCall(options.call, errors));
  WEFT_ASSIGN_OR_RETURN(const Samples samples, CallRepeatedly(options, call, errors));
  if (errors.has_errors()) return {};

  const Duration median = samples.Percentile(50);
  const Duration p99 = samples.Percentile(99);
  if (options.json) {
    WriteJsonObject(&Print, [&](JsonWriter& json) {
      WriteDecimal("median_ns", median.count(), 1, json);
      WriteDecimal("p99_ns", p99.count(), 1, json);
      json.attribute("runs", samples.runs());
      json.attribute("runs_per_sample", samples.batch);
    });
  } else {
    std::printf("median  %s\np99     %s\nruns    %zu\n", FormatDuration(median).c_str(),
                FormatDuration(p99).c_str(), samples.runs());
  }
  return {};
}

}  // namespace weft::tools
