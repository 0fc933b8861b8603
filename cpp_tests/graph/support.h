#ifndef WEFT_CPP_TESTS_GRAPH_SUPPORT_H_
#define WEFT_CPP_TESTS_GRAPH_SUPPORT_H_

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "cpp_tests/graph/refusals.h"  // IWYU pragma: export
#include "weft/graph.h"

namespace weft::graph {

inline constexpr DType kBool = WEFT_DTYPE_I1;
inline constexpr DType kI32 = WEFT_DTYPE_I32;
inline constexpr DType kI64 = WEFT_DTYPE_I64;
inline constexpr DType kF32 = WEFT_DTYPE_F32;
inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr std::array kTargets = {"ref", "cpu"};

using Lengths = std::vector<int64_t>;
using Numbers = std::vector<double>;

// `numbers` are in row-major order. A shape that is not standard has at most two dimensions.
Argument Make(const Shape& shape, const Numbers& numbers);
Numbers NumbersOf(const Argument& argument);

}  // namespace weft::graph

#endif  // WEFT_CPP_TESTS_GRAPH_SUPPORT_H_
