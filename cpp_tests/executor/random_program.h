#ifndef WEFT_CPP_TESTS_EXECUTOR_RANDOM_PROGRAM_H_
#define WEFT_CPP_TESTS_EXECUTOR_RANDOM_PROGRAM_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "weft/cpp_tests/executor/program_builder.h"

namespace weft::test {

// The end of a function that is being generated.
struct Site {
  ProgramBuilder& program;
  Body& body;
  bool may_suspend;
  // For the extension's own use, for as long as the function is being generated.
  Values& notes;
  std::function<size_t(size_t bound)> below;
  // Some value of the type, which is made if there is none.
  std::function<ValueId(const std::string& type)> pick;
};

// More kernels for RandomProgram, with a type that its control flow also carries.
struct Extension {
  std::string type;
  std::function<ValueId(const Site&)> make_value;
  // Gives the values that later ops may pick.
  std::function<Values(const Site&)> add_ops;
};

// A program of model kernels and all kinds of control flow, which always ends. Its last function is
// @main(i32) -> (i32, i32, i32). For one seed in three, nothing in it can suspend.
ProgramBuilder RandomProgram(uint32_t seed, const Extension* extension = nullptr);

}  // namespace weft::test

#endif  // WEFT_CPP_TESTS_EXECUTOR_RANDOM_PROGRAM_H_
