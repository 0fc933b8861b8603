// Helpers for the compiler's tests.
#ifndef WEFT_CPP_TESTS_COMPILER_SUPPORT_H_
#define WEFT_CPP_TESTS_COMPILER_SUPPORT_H_

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "weft/compiler/compiler.h"
#include "weft/runtime.h"

namespace weft {

// One of every custom form, and of every kind of attribute and location.
extern const std::string_view kEveryForm;

// Throws if `text`, which is named "t.mlir", does not compile.
std::string Compiled(std::string_view text);

// Whether compiling `text` fails with `message` somewhere in "t.mlir:line:column: error".
testing::AssertionResult IsRefused(std::string_view text, std::string_view message);

// `body` starts on line 2, in a function that has the arguments %p: i1, %n: i32 and %x: f32.
std::string InFunction(std::string_view body);

std::string Repeat(std::string_view text, size_t count);

// Has the built-in kernels, and no threads.
const HostContext& Host();

inline Program Load(std::string_view text) { return *Program::Load(Host(), Compiled(text)); }

}  // namespace weft

#endif  // WEFT_CPP_TESTS_COMPILER_SUPPORT_H_
