// Sizes far past the usual, and the limits beyond them.
#include <sys/resource.h>

#include <cstdlib>
#include <random>

#include "weft/cpp_tests/executor/executor_fixture.h"

namespace weft::test {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif
constexpr int32_t kScale = kSanitized ? 10 : 100;

class ScaleTest : public ExecutorTest {
 protected:
  ScaleTest() {
    Register<[](int32_t x) { return x + 1; }>("now");
    Register<[](int32_t x, ExecutionContext& context) {
      return context.Async([x] { return x + 1; });
    }>("later");
  }

  // f(n) = n > 0 ? kernel(f(next(n))) : n, with the call made `calls` times.
  TypedFunction<int32_t(int32_t)> Recursion(const char* kernel, const char* next, int calls = 1) {
    const FunctionId self = 2;
    const FunctionId deeper = builder_.Region({"i32"}, [&](Body& body) {
      const ValueId n = body.Op1(next, {0});
      for (int i = 1; i < calls; ++i) body.Call(self, {n});
      return body.Op(kernel, body.Call(self, {n}), {"i32"});
    });
    return Recursion(deeper);
  }

  // Function 2, which is n > 0 ? deeper(n) : n.
  TypedFunction<int32_t(int32_t)> Recursion(FunctionId deeper) {
    const FunctionId bottom = builder_.Region({"i32"}, [](Body&) { return Values{0}; });
    return TypedMain([&](Body& body) {
      return body.Op("tfrt.if", {body.Op1("test.is_positive", {0}, "i1"), 0}, {"i32"}, {},
                     {deeper, bottom});
    });
  }
};

TEST_F(ScaleTest, RecursionGoes100000Deep) {
  for (const char* kernel : {"now", "later"})
    EXPECT_EQ(*Recursion(kernel, "test.decrement").Call(100'000), 100'000);
}

TEST_F(ScaleTest, ALongFunctionRecursesAsDeepOnItsFirstCallAsOnLaterOnes) {
  const FunctionId deeper = builder_.Region({"i32"}, [](Body& body) {
    ValueId last = body.Call(2, {body.Op1("test.decrement", {0})})[0];
    for (int i = 0; i < 100; ++i) last = body.Op1("now", {last});
    return Values{last};
  });
  EXPECT_EQ(*Recursion(deeper).Call(1000 * kScale), 100'000 * kScale);
}

TEST_F(ScaleTest, EndlessRecursionEndsInOneErrorWithin2GB) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer needs more address space than the cap";
  const auto check = [&] {
    const rlimit cap = {rlim_t{2} << 30, rlim_t{2} << 30};
    setrlimit(RLIMIT_AS, &cap);
    for (const char* kernel : {"now", "later"}) {
      for (const int calls : {1, 2}) {
        EXPECT_THAT(Recursion(kernel, "now", calls).Call(1),
                    FailsWith(StatusCode::kResourceExhausted, "recursion"));
        EXPECT_TRUE(host().Quiesce(Patience()));
        EXPECT_EQ(model_->TakeObservations().diagnostics.size(), 1);
      }
    }
    std::_Exit(HasFailure() ? 1 : 0);
  };
  // In a new process, where the heaps of earlier tests' threads do not count toward the cap.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(check(), testing::ExitedWithCode(0), "");
}

TEST_F(ScaleTest, EndlessTailRecursionEndsInAnErrorToo) {
  Restart({.threads = 1});
  const auto main =
      TypedMain([](Body& body) { return body.Call(0, {body.Op1("test.decrement", {0})}); });
  EXPECT_THAT(main.Call(0), FailsWith(StatusCode::kResourceExhausted, "recursion is too deep"));
}

TEST_F(ScaleTest, AnAsyncLoopOfAMillionPassesKeepsFewAlive) {
  static int64_t most_alive;
  most_alive = 0;
  Register<[](int32_t x) {
    if (x % 1000 == 0) most_alive = std::max(most_alive, LiveAsyncValueCount());
    return x;
  }>("count");
  const FunctionId pass = builder_.Region(
      {"i32"}, [](Body& body) { return body.Op("later", {body.Op1("count", {0})}, {"i32"}); });
  const auto main = TypedMain([&](Body& body) {
    return body.Op("tfrt.repeat.i32", {0, body.Constant(0)}, {"i32"}, {}, {pass});
  });
  EXPECT_EQ(*main.Call(10'000 * kScale), 10'000 * kScale);
  EXPECT_LT(most_alive, 1000);
}

TEST_F(ScaleTest, ALoopCarriesValuesAcrossItsFrames) {
  const FunctionId pass =
      builder_.Region({"i32", "i32"}, [](Body& body) { return Values{1, body.Op1("now", {0})}; });
  const Function main = Main([&](Body& body) {
    return body.Op("tfrt.repeat.i32", {0, body.Constant(0), body.Constant(100'000)}, {"i32", "i32"},
                   {}, {pass});
  });
  for (const int32_t passes : {-1, 0, 1, 2, 1023, 1024, 1025, 5000}) {
    std::tuple<int32_t, int32_t> expected = {0, 100'000};
    for (int32_t i = 0; i < passes; ++i)
      expected = std::tuple(std::get<1>(expected), std::get<0>(expected) + 1);
    EXPECT_EQ((*main.As<std::tuple<int32_t, int32_t>(int32_t)>()->Call(passes)), expected)
        << passes;
  }
}

TEST_F(ScaleTest, LongChainsOfKernelsUseNoStack) {
  for (const char* kernel : {"now", "later"}) {
    const auto main = TypedMain([&](Body& body) {
      ValueId last = 0;
      for (int32_t i = 0; i < 1000 * kScale; ++i) last = body.Op1(kernel, {last});
      return Values{last};
    });
    for (int call = 0; call < 3; ++call) EXPECT_EQ(*main.Call(0), 1000 * kScale);
  }
}

TEST_F(ScaleTest, TenThousandRequestsWaitOnOneThreadWithoutBlockingIt) {
  Restart({.threads = 1});
  model_->Hold();
  const Function main = MainOf("test.later");
  std::vector<AsyncValue> waiting(10'000);
  for (AsyncValue& result : waiting) result = Start(main, kHeld);
  EXPECT_EQ(*main.As<int32_t(int32_t)>()->Call(4), 4);
  EXPECT_TRUE(std::ranges::none_of(waiting, &AsyncValue::IsReady));
  model_->Release();
  ASSERT_TRUE(host().Await(waiting, Patience()));
  EXPECT_TRUE(std::ranges::all_of(
      waiting, [](const AsyncValue& result) { return result.Get<int32_t>() == kHeld; }));
}

TEST_F(ScaleTest, RunsCancelledAtRandomMomentsLeakNothing) {
  const FunctionId pass = builder_.Region({"!test.box"}, [](Body& body) {
    return body.Op("test.wrap", {body.Op1("later", {body.Op1("test.read_later", {0})})},
                   {"!test.box"});
  });
  const Function main = Main([&](Body& body) {
    const Values box = body.Op("tfrt.repeat.i32", {0, body.Op1("test.wrap", {0}, "!test.box")},
                               {"!test.box"}, {}, {pass});
    return body.Op("test.unwrap", box, {"i32"});
  });
  std::mt19937 random(1);
  for (int32_t run = 0; run < 1000 * kScale; ++run) {
    const RequestContext request;
    const AsyncValue result = Start(main, 5, &request);
    for (const auto end =
             std::chrono::steady_clock::now() + std::chrono::nanoseconds(random() % 10'000);
         std::chrono::steady_clock::now() < end;) {
    }
    request.Cancel();
    ASSERT_TRUE(host().Await(std::span(&result, 1), Patience()));
    ASSERT_TRUE(result.status().code() == StatusCode::kCancelled || result.Get<int32_t>() == 10);
  }
  ASSERT_TRUE(host().Quiesce(Patience()));
  EXPECT_EQ(LiveAsyncValueCount(), 0);
}

}  // namespace
}  // namespace weft::test
