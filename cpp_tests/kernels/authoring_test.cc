// The kinds of kernel that an author can write: coroutines, blocking kernels, and kernels that
// throw or keep resources.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <latch>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <vector>

#include "weft/coroutine.h"
#include "weft/kernel_runner_matchers.h"

namespace weft {
namespace {

using testing::_;
using testing::ElementsAre;
using testing::HasSubstr;

// What a coroutine may not take, and what it may.
using internal::kBorrows;
static_assert(kBorrows<const std::string&> && kBorrows<int32_t&> && kBorrows<const char*> &&
              kBorrows<std::string_view> && kBorrows<std::span<int>> &&
              kBorrows<Variadic<int32_t>> && kBorrows<Output<std::string>> &&
              kBorrows<const ExecutionContext&> && kBorrows<Scratch>);
static_assert(!kBorrows<std::string> && !kBorrows<AsyncValueRef<std::string>> &&
              !kBorrows<ExecutionContext> && !kBorrows<ArrayAttribute<int32_t>> &&
              !kBorrows<FunctionAttribute>);

Task<int64_t> SumBelow(int32_t count, ExecutionContext context) {
  int64_t sum = 0;
  for (int32_t i = 0; i < count; ++i) sum += co_await context.Async([i] { return i; });
  co_return sum;
}

TEST(CoroutineTest, AwaitsManyTasksInTurn) {
  KernelRunner runner("test.sum_below");
  EXPECT_EQ(runner.AddKernel<&SumBelow>().SetArgs(20000).RunAndGetResult<int64_t>(), 199990000);
}

Task<int32_t> AddOne(AsyncValueRef<int32_t> value) { co_return co_await value + 1; }

TEST(CoroutineTest, ALongChainDoesNotExhaustTheStack) {
  Promise<int32_t> promise;
  AsyncValueRef<int32_t> last = promise.value();
  for (int i = 0; i < 100000; ++i) last = AddOne(last);
  EXPECT_FALSE(last.IsReady());
  promise.Set(0);
  EXPECT_EQ(*last, 100000);
}

TEST(CoroutineTest, AnAwaitedErrorBecomesItsOwn) {
  EXPECT_THAT(AddOne(Status(StatusCode::kDataLoss, "lost")),
              StatusIs(StatusCode::kDataLoss, "lost"));
  EXPECT_THAT(AddOne({}), StatusIs(StatusCode::kFailedPrecondition, HasSubstr("empty")));
  EXPECT_THAT(AddOne(AsyncValueRef<int32_t>(MakeValue<float>(1))),
              StatusIs(StatusCode::kInvalidArgument, HasSubstr("f32")));
}

TEST(CoroutineTest, ADroppedPromiseEndsIt) {
  const AsyncValueRef<int32_t> result = AddOne(Promise<int32_t>().value());
  EXPECT_THAT(result, StatusIs(StatusCode::kAborted, _));
}

Task<Chain> Hold(std::shared_ptr<int> /*held*/, AsyncValue gate) {
  co_await gate;
  co_return {};
}

TEST(CoroutineTest, ReleasesItsParametersBeforeItsResultIsReady) {
  Promise<Chain> gate;
  auto held = std::make_shared<int>();
  const std::weak_ptr<int> watcher = held;
  bool released = false;
  Hold(std::move(held), gate.value()).AndThen([&] { released = watcher.expired(); });
  EXPECT_FALSE(watcher.expired());
  gate.Set();
  EXPECT_TRUE(released);
}

Task<std::string> FailAfterAwaiting(bool by_exception, ExecutionContext context) {
  co_await context.Async([] {});
  if (by_exception) throw std::range_error("thrown");
  co_return Status(StatusCode::kOutOfRange, "returned");
}

TEST(CoroutineTest, FailsByStatusOrExceptionWithOneDiagnostic) {
  KernelRunner runner("test.fail");
  runner.AddKernel<&FailAfterAwaiting>().SetArgs(false);
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kOutOfRange, "returned"));
  runner.GetArgAt<bool>(0) = true;
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kInternal, "thrown"));
  EXPECT_THAT(runner.diagnostics(), ElementsAre(StatusIs(_, "thrown")));
}

Task<bool> ResumesOnTheCompletingThread(ExecutionContext context) {
  Promise<std::thread::id> promise;
  const AsyncValueRef<std::thread::id> completer = promise.value();
  context.EnqueueBlocking(
      [promise = std::move(promise)]() mutable { promise.Set(std::this_thread::get_id()); });
  const std::thread::id id = co_await completer;
  co_return id == std::this_thread::get_id();
}

TEST(CoroutineTest, WithAContextItLeavesABlockingThread) {
  KernelRunner runner("test.resume");
  runner.AddKernel<&ResumesOnTheCompletingThread>();
  for (int run = 0; run < 20; ++run) EXPECT_FALSE(runner.RunAndGetResult<bool>());
}

void Meet(int32_t /*begin*/, int32_t /*end*/, std::latch& latch) { latch.arrive_and_wait(); }

TEST(BlockingKernelTest, ManyWaitAtOnceWhileThereIsOneWorker) {
  const HostContext host({.threads = 1});
  ASSERT_THAT(RegisterBasicKernels(host.kernels()), IsOk());
  ASSERT_THAT(host.kernels().Add<&Meet>("test.meet", {.traits = WEFT_TRAIT_BLOCKING}), IsOk());
  KernelRunner runner("tfrt.parallel_call.i32", &host);
  runner.SetArgs(0, 8, 1, MakeValue<std::latch>(8)).AddFunctionAttribute("test.meet");
  EXPECT_THAT(runner.TryRun(1), IsOk());
}

std::tuple<int32_t, int32_t> CountInEachScope(ExecutionContext context) {
  const auto next = [&](Scope scope) {
    return ++context.GetOrCreateResource<std::atomic<int32_t>>("count", scope);
  };
  return {next(Scope::kProgram), next(Scope::kHost)};
}

TEST(ResourceTest, ProgramsShareTheHostsResourcesButNotEachOthers) {
  const HostContext host;
  ASSERT_THAT(host.kernels().Add<&CountInEachScope>("test.count"), IsOk());
  KernelRunner first("test.count", &host);
  KernelRunner second("test.count", &host);
  EXPECT_EQ((first.RunAndGetResults<int32_t, int32_t>()), std::tuple(1, 1));
  EXPECT_EQ((second.RunAndGetResults<int32_t, int32_t>()), std::tuple(1, 2));
  EXPECT_EQ((first.RunAndGetResults<int32_t, int32_t>()), std::tuple(2, 3));
}

TEST(ResourceTest, ReadingOneAsAnotherTypeFails) {
  KernelRunner runner("test.read");
  runner.AddKernel<[](ExecutionContext context) { return *context.FindResource<float>("n"); }>();
  EXPECT_THAT(runner.AddResource<int32_t>("n", 1).TryRun(1),
              StatusIs(StatusCode::kInvalidArgument, HasSubstr("found i32")));
}

int32_t Throw(int32_t what) {
  if (what == 0) throw std::logic_error("broken");
  if (what == 1) throw std::bad_alloc();
  throw what;
}

TEST(ExceptionTest, BecomesTheKernelsError) {
  for (const uint32_t traits : {0, +WEFT_TRAIT_BLOCKING}) {
    const auto run = [&](int32_t what) {
      return KernelRunner("test.throw")
          .AddKernel<&Throw>({.traits = traits})
          .SetArgs(what)
          .TryRun(1);
    };
    EXPECT_THAT(run(0), StatusIs(StatusCode::kInternal, "broken"));
    EXPECT_THAT(run(1), StatusIs(StatusCode::kResourceExhausted, _));
    EXPECT_THAT(run(2), StatusIs(StatusCode::kInternal, HasSubstr("not a std::exception")));
  }
}

TEST(ExceptionTest, FromAQueuedTaskIsItsErrorOrADiagnostic) {
  KernelRunner runner("test.throw_later");
  runner.AddKernel<[](ExecutionContext context) {
    context.Enqueue([] { throw std::runtime_error("unobserved"); });
    return context.Async([] { return Throw(0); });
  }>();
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kInternal, "broken"));
  EXPECT_THAT(runner.diagnostics(),
              testing::UnorderedElementsAre(StatusIs(_, "broken"), StatusIs(_, "unobserved")));
}

}  // namespace
}  // namespace weft
