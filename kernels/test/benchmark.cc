// tfrt_test.benchmark, which times a region.
#include <algorithm>
#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/coroutine.h"
#include "weft/kernels/print.h"
#include "weft/kernels/test/families.h"

namespace weft::test_kernels {
namespace {

constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;

int64_t Now(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return (time.tv_sec * kNanosecondsPerSecond) + time.tv_nsec;
}

struct Samples {
  void Add(int64_t sample) {
    nanoseconds.push_back(sample);
    total += sample;
  }

  std::vector<int64_t> nanoseconds;
  int64_t total = 0;
};

void PrintReport(std::string_view name, Samples wall, Samples cpu) {
  const auto print = [name](std::string_view label, std::string_view unit, std::string_view value) {
    PrintLine({"BM:", name, ":", label, unit, ": ", value});
  };
  const auto print_percentiles = [&](const std::string& clock, std::vector<int64_t>& samples) {
    std::ranges::sort(samples);
    print(clock + " Min", "(ns)", std::to_string(samples.front()));
    for (const size_t percent : {50, 95, 99}) {
      print(clock + " " + std::to_string(percent), "%(ns)",
            std::to_string(samples[samples.size() * percent / 100]));
    }
  };
  print("Duration", "(ns)", std::to_string(wall.total));
  print("Count", "", std::to_string(wall.nanoseconds.size()));
  print_percentiles("Time", wall.nanoseconds);
  print_percentiles("CPU", cpu.nanoseconds);
  print("CPU utilization", "(percent)",
        FormatScientific(100 * static_cast<double>(cpu.total) / static_cast<double>(wall.total)));
}

// The context is in here, and not a parameter of the coroutine, so that no queue lies between the
// end of a run and the reading of the clocks.
struct Benchmark {
  std::string_view name;
  int64_t duration_ns;
  int32_t max_count;
  int32_t warm_up_runs;
  std::vector<AsyncValue> operands;
  FunctionAttribute body;
  ExecutionContext context;
};

Task<Chain> Measure(Benchmark benchmark) {
  Samples wall;
  Samples cpu;
  for (int32_t run = -benchmark.warm_up_runs; run < benchmark.max_count; ++run) {
    if (const Status cancelled = benchmark.context.cancellation(); !cancelled.ok()) {
      co_return cancelled;
    }
    const int64_t cpu_start = Now(CLOCK_PROCESS_CPUTIME_ID);
    const int64_t wall_start = Now(CLOCK_MONOTONIC);
    const AsyncValue result = benchmark.body.Call(benchmark.context, benchmark.operands).front();
    co_await result;
    if (run < 0) continue;
    wall.Add(Now(CLOCK_MONOTONIC) - wall_start);
    cpu.Add(Now(CLOCK_PROCESS_CPUTIME_ID) - cpu_start);
    if (wall.total >= benchmark.duration_ns) break;
  }
  PrintReport(benchmark.name, std::move(wall), std::move(cpu));
  co_return {};
}

// `optional` holds num_warmup_runs, if the op has it.
Task<Chain> RunBenchmark(Variadic<AsyncValue> operands, Attribute<int32_t> duration_secs,
                         Attribute<int32_t> max_count, StringAttribute name,
                         RemainingAttributes optional, FunctionAttribute body,
                         ExecutionContext context) {
  const auto invalid = [](const char* rule, int64_t found) {
    return Status(StatusCode::kInvalidArgument, rule + std::to_string(found));
  };
  const auto attributes = static_cast<int64_t>(optional.size()) + 3;
  if (attributes > 4) return invalid("a benchmark takes 3 or 4 attributes, but has ", attributes);
  const int32_t warm_up_runs = attributes == 4 ? optional[0].As<int32_t>() : 1;
  if (warm_up_runs < 0) return invalid("num_warmup_runs must be at least 0, but is ", warm_up_runs);
  if (*duration_secs < 0)
    return invalid("duration_secs must be at least 0, but is ", *duration_secs);
  if (*max_count < 1) return invalid("max_count must be at least 1, but is ", *max_count);
  if (const auto results = static_cast<int64_t>(body.result_count()); results != 1) {
    return invalid("the region must return 1 value, but returns ", results);
  }
  return Measure({*name, *duration_secs * kNanosecondsPerSecond, *max_count, warm_up_runs,
                  operands.ToVector(), body, context});
}

}  // namespace

void AddBenchmarkKernels(KernelAdder& kernels) {
  kernels.Add({{"tfrt_test.benchmark", kKernel<&RunBenchmark>}});
}

}  // namespace weft::test_kernels
