// The kernels that take a function, and the tfrt_test.* kernels.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "weft/cpp_tests/support/run_kernel.h"
#include "weft/kernel_runner/one_op_program.h"
#include "weft/test_kernels.h"

namespace weft {
namespace {

using testing::_;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

struct Blocks {
  std::mutex mutex;
  std::multimap<int32_t, int32_t> bounds;
  int32_t first_to_fail = INT32_MAX;
};

Status Visit(int32_t begin, int32_t end, Blocks& blocks) {
  const std::lock_guard lock(blocks.mutex);
  blocks.bounds.emplace(begin, end);
  if (begin < blocks.first_to_fail) return {};
  return {StatusCode::kDataLoss, "block " + std::to_string(begin)};
}

AsyncValueRef<Chain> VisitLater(int32_t begin, int32_t end, Blocks& blocks,
                                ExecutionContext context) {
  return context.Async([=, &blocks] { return Visit(begin, end, blocks); });
}

// The parameter names the body, which returns nothing or a chain.
class ParallelForTest : public testing::TestWithParam<const char*> {
 protected:
  Status Run(int32_t begin, int32_t end, int32_t step) {
    KernelRunner runner("tfrt.parallel_for.i32");
    runner.AddKernels([](KernelRegistry registry) {
      return registry.Add({{"visit", kKernel<&Visit>}, {"visit_later", kKernel<&VisitLater>}});
    });
    return runner.SetArgs(begin, end, step, blocks_).AddFunctionAttribute(GetParam()).TryRun(1);
  }

  AsyncValueRef<Blocks> blocks_ = MakeValue<Blocks>();
};

INSTANTIATE_TEST_SUITE_P(Bodies, ParallelForTest, testing::Values("visit", "visit_later"));

TEST_P(ParallelForTest, TheLastBlockMayBeShort) {
  ASSERT_THAT(Run(-2, 5, 3), IsOk());
  EXPECT_THAT(blocks_->bounds, ElementsAre(Pair(-2, 1), Pair(1, 4), Pair(4, 5)));
}

TEST_P(ParallelForTest, BoundsDoNotOverflow) {
  ASSERT_THAT(Run(INT32_MIN, INT32_MAX, INT32_MAX), IsOk());
  EXPECT_THAT(blocks_->bounds, ElementsAre(Pair(INT32_MIN, -1), Pair(-1, INT32_MAX - 1),
                                           Pair(INT32_MAX - 1, INT32_MAX)));
}

TEST_P(ParallelForTest, RunsManyBlocksOnceEach) {
  ASSERT_THAT(Run(0, 5000, 1), IsOk());
  ASSERT_EQ(blocks_->bounds.size(), 5000);
  for (int32_t i = 0; i < 5000; ++i) ASSERT_EQ(blocks_->bounds.count(i), 1);
}

TEST_P(ParallelForTest, AnEmptyRangeRunsNothing) {
  EXPECT_THAT(Run(3, 3, 1), IsOk());
  EXPECT_THAT(Run(INT32_MAX, INT32_MIN, 1), IsOk());
  EXPECT_THAT(blocks_->bounds, IsEmpty());
}

TEST_P(ParallelForTest, TheBlockSizeMustBePositive) {
  for (const int32_t step : {0, -1}) {
    EXPECT_THAT(Run(0, 4, step), StatusIs(StatusCode::kInvalidArgument, HasSubstr("block size")));
  }
}

TEST_P(ParallelForTest, GivesTheErrorOfTheLowestFailedBlock) {
  blocks_->first_to_fail = 5;
  EXPECT_THAT(Run(0, 9, 1), StatusIs(StatusCode::kDataLoss, "block 5"));
  EXPECT_THAT(blocks_->bounds, SizeIs(9));
}

TEST(ParallelCallTest, RefusesABodyOfTheWrongShape) {
  const auto run = [](const char* body) {
    return KernelRunner("tfrt.parallel_call.i32")
        .SetArgs(0, 1, 1)
        .AddFunctionAttribute(body)
        .TryRun(1);
  };
  EXPECT_THAT(run("tfrt.negate.i32"),
              StatusIs(StatusCode::kInvalidArgument, HasSubstr("must take 2")));
  EXPECT_THAT(run("tfrt.div.i32"),
              StatusIs(StatusCode::kInvalidArgument, HasSubstr("has 2 results")));
  EXPECT_THAT(run("tfrt.add.f32"), StatusIs(StatusCode::kInvalidArgument, HasSubstr("f32")));
}

TEST(ParallelCallTest, CancellationEndsAHugeRange) {
  KernelRunner runner("tfrt.parallel_call.i32");
  runner.SetArgs(0, INT32_MAX, 1)
      .AddFunctionAttribute("tfrt.add.i32")
      .CancelAfter(std::chrono::milliseconds(5));
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kCancelled, _));
}

TEST(TestKernelsTest, DoAsyncGivesItsFunctionsResults) {
  KernelRunner runner("tfrt_test.do.async");
  runner.SetArgs(INT32_MAX).AddFunctionAttribute("tfrt_test.count3.i32");
  EXPECT_EQ((runner.RunAndGetResults<int32_t, int32_t, int32_t>()),
            std::tuple(INT32_MIN, INT32_MIN + 1, INT32_MIN + 2));
  EXPECT_THAT(runner.TryRun(2), StatusIs(StatusCode::kInvalidArgument, HasSubstr("2 results")));
}

TEST(TestKernelsTest, BenchmarkStopsAtItsCount) {
  const auto with_count = [](KernelRunner&& runner, int32_t count) -> KernelRunner& {
    runner.SetArgs(1, 2).AddAttribute(1000).AddAttribute(count).AddStringAttribute("tag");
    return runner.AddFunctionAttribute("tfrt_test.async_add.i32");
  };
  EXPECT_THAT(Printed(with_count(KernelRunner("tfrt_test.benchmark"), 7)),
              ContainsRegex("^BM:tag:Duration\\(ns\\): [0-9]+\nBM:tag:Count: 7\n"
                            "(BM:tag:(Time|CPU) (Min|[0-9]+%)\\(ns\\): [0-9]+\n){8}"
                            "BM:tag:CPU utilization\\(percent\\): [0-9.]+e[-+][0-9]+\n$"));
  EXPECT_THAT(with_count(KernelRunner("tfrt_test.benchmark"), 0).TryRun(1),
              StatusIs(StatusCode::kInvalidArgument, HasSubstr("max_count")));
}

TEST(TestKernelsTest, QueuedKernels) {
  EXPECT_EQ(Eval<int32_t>("tfrt_test.async_add.i32", 40, 2), 42);
  EXPECT_EQ(Eval<int32_t>("native_async_add", -1, 2), 1);
  EXPECT_EQ(Eval<int64_t>("tfrt_test.async_copy.with_delay.i64", INT64_MAX), INT64_MAX);
  EXPECT_EQ(Eval<int32_t>("tfrt_test.report_error_indirect_async", 0), 0);
  EXPECT_THAT(KernelRunner("tfrt_test.report_error_indirect_async").SetArgs(1).TryRun(1),
              StatusIs(StatusCode::kInternal, "something bad happened asynchronously"));
  EXPECT_EQ(Printed(KernelRunner("tfrt_test.usleep").SetArgs(30), 0),
            "Slept for 30 microseconds\n");
}

TEST(TestKernelsTest, AsyncValueExercises) {
  EXPECT_EQ(Eval<std::string>("tfrt_test.async_value_get"), "base1:base2:final_class:3");
  EXPECT_EQ(Eval<std::string>("tfrt_test.async_value_ref"),
            "available:2;unavailable;(3);available:3;unavailable;available:4");
}

TEST(TestKernelsTest, NonStrictKernelsRunDespiteAFailedOperand) {
  const AsyncValue failed = MakeError({StatusCode::kAborted, "unused"});
  EXPECT_EQ(Eval<int32_t>("tfrt_test.lazy_select", false, failed, 4), 4);
  EXPECT_EQ(Eval<int32_t>("tfrt_test.value_or.i32", failed, 5), 5);
  EXPECT_EQ(Eval<int32_t>("tfrt_test.value_or.i32", 3, 5), 3);
}

TEST(TestKernelsTest, NativeErrorEmitsNoDiagnostic) {
  KernelRunner runner("native_error");
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kInternal, "something bad happened"));
  EXPECT_THAT(runner.diagnostics(), IsEmpty());
}

TEST(TestKernelsTest, SumArrayAttrReadsItsStringInAnyRadix) {
  const auto sum = [](const char* text) {
    KernelRunner runner("tfrt_test.sum_array_attr.i32");
    runner.AddStringAttribute(text).AddArrayAttribute<int32_t>({});
    return runner.AddRequestContextData<int32_t>(0)
        .AddResource<int32_t>("val", 0)
        .TryRunAndGetResult<int32_t>();
  };
  EXPECT_THAT(sum("0b101"), IsOkAndHolds(5));
  EXPECT_THAT(sum("017"), IsOkAndHolds(15));
  EXPECT_THAT(sum("-0x80000000"), IsOkAndHolds(INT32_MIN));
  for (const std::string text : {"", "0x", "12a", "--1", "2147483648"}) {
    EXPECT_THAT(sum(text.c_str()),
                StatusIs(StatusCode::kInternal, "Cannot convert " + text + " to target int"));
  }
}

TEST(TestKernelsTest, MissingRequestDataIsAnError) {
  EXPECT_THAT(KernelRunner("tfrt_test.get_request_context_data.i32")
                  .AddRequestContextData<int64_t>(1)
                  .TryRun(1),
              StatusIs(StatusCode::kNotFound, HasSubstr("no data of type i32")));
}

TEST(TestKernelsTest, ADeadlineEndsALongSleep) {
  const HostContext host;
  ASSERT_THAT(RegisterTestKernels(host.kernels()), IsOk());
  const OneOp sleep = {.kernel = "tfrt_test.blocking.usleep",
                       .arguments = {MakeValue<int32_t>(INT32_MAX)}};
  const Function function = LoadOneOp(host, sleep, 1).value();
  const RequestContext request;
  request.SetTimeout(std::chrono::milliseconds(20));
  const auto results = function.Call(sleep.arguments, &request).value();
  host.Quiesce();
  EXPECT_THAT(results, ElementsAre(StatusIs(StatusCode::kDeadlineExceeded, _)));
}

TEST(TestKernelsTest, TheSharedContextIsMadeOnce) {
  KernelRunner runner("tfrt_test.use_sample_shared_context");
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ((runner.RunAndGetResults<std::string, Chain>()),
              std::tuple("sample_shared_context0", Chain()));
  }
}

}  // namespace
}  // namespace weft
