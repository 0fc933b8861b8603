#ifndef WEFT_CPP_TESTS_EXECUTOR_RANDOM_PROGRAM_H_
#define WEFT_CPP_TESTS_EXECUTOR_RANDOM_PROGRAM_H_

#include <cstdint>

#include "weft/cpp_tests/executor/program_builder.h"

namespace weft::test {

// A program of model kernels and all kinds of control flow, which always ends. Its last function is
// @main(i32) -> (i32, i32, i32). For one seed in three, nothing in it can suspend.
ProgramBuilder RandomProgram(uint32_t seed);

}  // namespace weft::test

#endif  // WEFT_CPP_TESTS_EXECUTOR_RANDOM_PROGRAM_H_
