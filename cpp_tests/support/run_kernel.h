// Shorthands over KernelRunner for tests of the built-in kernels.
#ifndef WEFT_CPP_TESTS_SUPPORT_RUN_KERNEL_H_
#define WEFT_CPP_TESTS_SUPPORT_RUN_KERNEL_H_

#include <gtest/gtest.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "weft/kernel_runner_matchers.h"  // IWYU pragma: export

namespace weft {

// The one result of `kernel`.
template <typename R, typename... Args>
R Eval(std::string_view kernel, Args... arguments) {
  return KernelRunner(kernel).SetArgs(arguments...).template RunAndGetResult<R>();
}

// What a run writes on stdout.
inline std::string Printed(KernelRunner& runner, size_t results = 1) {
  testing::internal::CaptureStdout();
  const Status status = runner.TryRun(results);
  std::string text = testing::internal::GetCapturedStdout();
  EXPECT_THAT(status, IsOk());
  return text;
}

template <typename... Args>
std::string PrintedBy(std::string_view kernel, Args... arguments) {
  return Printed(KernelRunner(kernel).SetArgs(arguments..., Chain()));
}

}  // namespace weft

#endif  // WEFT_CPP_TESTS_SUPPORT_RUN_KERNEL_H_
