// How far a tuned kernel may be from the reference one. error_bounds.cc gives the analysis.
#ifndef WEFT_CPP_TESTS_CPU_ERROR_BOUNDS_H_
#define WEFT_CPP_TESTS_CPU_ERROR_BOUNDS_H_

#include <string>
#include <vector>

#include "weft/cpp_tests/cpu/values.h"

namespace weft::tensor::testing {

// Whether the back ends must agree on every bit but those within a NaN.
bool IsExact(const Op& op, DType result);

// Describes the first element of `actual` that is wrong for those operands. Empty if none is.
std::string FindError(const Op& op, const std::vector<Value>& operands, const Value& actual);
// The same, for values that must agree as those of an exact op do.
std::string FindDifference(const Value& expected, const Value& actual);

}  // namespace weft::tensor::testing

#endif  // WEFT_CPP_TESTS_CPU_ERROR_BOUNDS_H_
