#ifndef WEFT_CPP_TESTS_EXECUTOR_EXECUTOR_FIXTURE_H_
#define WEFT_CPP_TESTS_EXECUTOR_EXECUTOR_FIXTURE_H_

#include <array>
#include <chrono>
#include <optional>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "weft/cpp_tests/executor/model_kernels.h"
#include "weft/cpp_tests/executor/program_builder.h"

namespace weft::test {

// A time by which anything that is going to happen has.
inline auto Patience() { return std::chrono::steady_clock::now() + std::chrono::seconds(60); }

// Polls `condition` until it holds. False if it never did.
bool Eventually(const auto& condition) {
  for (const auto end = Patience(); !condition();
       std::this_thread::sleep_for(std::chrono::microseconds(50))) {
    if (std::chrono::steady_clock::now() > end) return false;
  }
  return true;
}

// An operand whose test.later is held, and one on which kernels fail.
inline constexpr int32_t kHeld = 1;
inline constexpr int32_t kUnlucky = 2;

class ExecutorTest : public testing::Test {
 protected:
  explicit ExecutorTest(HostOptions options = {.threads = 2}) { Restart(std::move(options)); }

  void Restart(HostOptions options) { model_.emplace(std::move(options)); }
  HostContext& host() { return model_->host(); }

  template <auto kFunction>
  void Register(const char* name, const KernelOptions& options = {}) {
    ASSERT_EQ(host().kernels().Add<kFunction>(name, options).ToString(), "OK");
  }

  // Adds @main(i32), and loads the program.
  Result<Program> Load(const ProgramBuilder::Filler& main) {
    builder_.Function("main", {"i32"}, main);
    return std::exchange(builder_, {}).Load(host());
  }
  Function Main(const ProgramBuilder::Filler& main) { return Load(main)->Find("main").value(); }
  TypedFunction<int32_t(int32_t)> TypedMain(const ProgramBuilder::Filler& main) {
    return Main(main).As<int32_t(int32_t)>().value();
  }
  // Applies `kernel` to its argument.
  Function MainOf(const char* kernel) {
    return Main([=](Body& body) { return body.Op(kernel, {0}, {"i32"}); });
  }

  static AsyncValue Start(const Function& function, int32_t argument,
                          const RequestContext* request = nullptr) {
    return function.Start(std::array<AsyncValue, 1>{MakeValue<int32_t>(argument)}, request)
        .value()
        .at(0);
  }

  std::optional<Model> model_;
  ProgramBuilder builder_;
};

MATCHER_P2(FailsWith, code, text, "") {
  *result_listener << arg.status();
  return arg.status().code() == code && arg.status().ToString().find(text) != std::string::npos;
}

}  // namespace weft::test

#endif  // WEFT_CPP_TESTS_EXECUTOR_EXECUTOR_FIXTURE_H_
