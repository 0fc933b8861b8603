// Timeouts, cancellation, leaks and benchmarks.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <future>
#include <sstream>
#include <string>
#include <thread>

#include "weft/kernel_runner_benchmark.h"
#include "weft/kernel_runner_matchers.h"

namespace weft {
namespace {

using std::chrono::milliseconds;
using testing::_;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

auto TimesOut(const char* kernel, const char* detail) {
  return StatusIs(StatusCode::kDeadlineExceeded, AllOf(HasSubstr(kernel), HasSubstr(detail)));
}

TEST(KernelRunnerTimeoutTest, NamesAKernelWhosePromiseIsNeverKept) {
  Promise<int32_t> promise;
  KernelRunner runner("tfrt.alias.value");
  runner.SetArgs(Chain(), promise.value()).SetTimeout(milliseconds(20));
  EXPECT_THAT(runner.TryRun(1), TimesOut("'tfrt.alias.value'", "did not finish within 0.02 s"));

  promise.Set(6);
  EXPECT_THAT(runner.SetTimeout(std::chrono::nanoseconds::max()).TryRunAndGetResult<int32_t>(),
              IsOkAndHolds(6));
}

TEST(KernelRunnerTimeoutTest, TheLongestDurationOfAnyUnitMeansNever) {
  KernelRunner runner("tfrt_test.async_add.i32");
  runner.SetTimeout(std::chrono::hours::max()).CancelAfter(std::chrono::seconds::max());
  EXPECT_THAT(runner.SetArgs(1, 2).TryRunAndGetResult<int32_t>(), IsOkAndHolds(3));
}

void SpinUntilCancelled(const ExecutionContext& context) {
  while (context.cancellation().ok()) std::this_thread::yield();
}

TEST(KernelRunnerTimeoutTest, StopsWorkThatPollsForCancellation) {
  KernelRunner direct("test.direct");
  direct.AddKernel<&SpinUntilCancelled>().SetTimeout(milliseconds(20));
  EXPECT_THAT(direct.TryRun(0), TimesOut("'test.direct'", "did not finish"));

  KernelRunner queued("test.queued");
  queued.AddKernel<[](ExecutionContext context) {
    context.Enqueue([=] { SpinUntilCancelled(context); });
  }>();
  EXPECT_THAT(queued.SetTimeout(milliseconds(20)).TryRun(0),
              TimesOut("'test.queued'", "did not finish"));
}

void WaitFor(const std::shared_future<void>& gate) { gate.wait(); }

TEST(KernelRunnerTimeoutTest, LeavesAKernelThatIgnoresCancellationRunning) {
  const int64_t values_before = LiveAsyncValueCount();
  for (const uint32_t traits : {0, +WEFT_TRAIT_BLOCKING}) {
    std::promise<void> gate;
    {
      KernelRunner runner("test.stuck");
      runner.AddKernel<&WaitFor>({.traits = traits}).SetArgs(gate.get_future().share());
      EXPECT_THAT(runner.SetTimeout(milliseconds(50)).TryRun(0),
                  TimesOut("'test.stuck'", "did not finish"));
    }
    gate.set_value();
    while (LiveAsyncValueCount() != values_before) std::this_thread::yield();
  }
}

TEST(KernelRunnerTest, WaitsForTasksThatOutlastTheResults) {
  KernelRunner runner("test.flag_later");
  runner.AddKernel<[](AsyncValueRef<std::atomic<bool>> flag, ExecutionContext context) {
    context.EnqueueBlocking([flag] {
      std::this_thread::sleep_for(milliseconds(5));
      *flag = true;
    });
  }>();
  runner.SetArgs(MakeValue<std::atomic<bool>>()).Run(0);
  EXPECT_TRUE(runner.GetArgAt<std::atomic<bool>>(0));
}

TEST(KernelRunnerCancelTest, SkipsTheNextRunOnlyAndKeepsItsData) {
  KernelRunner runner("tfrt_test.get_request_context_data.i32");
  runner.AddRequestContextData<int32_t>(9).Cancel();
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kCancelled, "Cancelled"));
  EXPECT_THAT(runner.diagnostics(), IsEmpty());
  EXPECT_THAT(runner.TryRunAndGetResult<int32_t>(), IsOkAndHolds(9));
}

AsyncValueRef<Chain> RunUntilCancelled(ExecutionContext context) {
  return context.AsyncBlocking([=] {
    SpinUntilCancelled(context);
    return context.cancellation();
  });
}

TEST(KernelRunnerCancelTest, ReachesARunningKernel) {
  KernelRunner runner("test.endless");
  runner.AddKernel<&RunUntilCancelled>();
  {
    const std::jthread canceller([&runner] { runner.Cancel(); });
    EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kCancelled, _));
  }
  for (const int delay : {0, 5}) {
    EXPECT_THAT(runner.CancelAfter(milliseconds(delay)).TryRun(1),
                StatusIs(StatusCode::kCancelled, _));
  }
  EXPECT_THAT(runner.FinishAndCheckLeaks(), IsOk());
}

TEST(KernelRunnerLeakTest, ResultsAndResourcesAreNotLeaks) {
  KernelRunner runner("tfrt_dht.create_uninitialized_tensor.f32.1");
  runner.AddArrayAttribute<int64_t>({8}).AddResource<int>("unused").Run(1);
  EXPECT_THAT(runner.FinishAndCheckLeaks(), IsOk());
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kFailedPrecondition, _));
}

TEST(KernelRunnerLeakTest, FindsValuesAndBuffersThatAKernelKept) {
  static AsyncValue value;
  static Buffer buffer;
  KernelRunner runner("test.hoard");
  runner
      .AddKernel<[](ExecutionContext context) {
        value = MakeValue<int32_t>(1);
        buffer = context.Allocate(24);
      }>()
      .Run(0);
  EXPECT_THAT(runner.FinishAndCheckLeaks(),
              StatusIs(StatusCode::kInternal,
                       "kernel 'test.hoard' leaked: async values 1, buffers 1 (24 bytes)"));
  value = {};
  buffer.reset();
}

TEST(KernelRunnerLeakTest, NeedsItsOwnHost) {
  const HostContext host;
  EXPECT_THAT(KernelRunner("any", &host).FinishAndCheckLeaks(),
              StatusIs(StatusCode::kFailedPrecondition, _));
}

int calls = 0;
void Count() { ++calls; }

WEFT_BENCHMARK_KERNEL(Counting, KernelRunner("test.count").AddKernel<&Count>())->Iterations(50);
WEFT_BENCHMARK_KERNEL(Failing, KernelRunner("tfrt.div.i32").SetArgs(1, 0));

std::string RunBenchmarks(const std::string& filter) {
  std::ostringstream report;
  benchmark::ConsoleReporter reporter(benchmark::ConsoleReporter::OO_None);
  reporter.SetOutputStream(&report);
  reporter.SetErrorStream(&report);
  benchmark::RunSpecifiedBenchmarks(&reporter, filter);
  return report.str();
}

TEST(KernelBenchmarkTest, CallsTheKernelOnceToCheckItAndThenOnceAnIteration) {
  calls = 0;
  EXPECT_THAT(RunBenchmarks("Counting"), Not(HasSubstr("ERROR")));
  EXPECT_EQ(calls, 51);
}

TEST(KernelBenchmarkTest, ShowsAFailure) {
  EXPECT_THAT(RunBenchmarks("Failing"), HasSubstr("Divide by zero"));
}

}  // namespace
}  // namespace weft
