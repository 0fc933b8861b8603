// The small compositions of core ops that many lowerings use. An extent, a bound or a count may be
// a number or an i64 of rank 0, so one path serves static and dynamic shapes.
#ifndef WEFT_COMPILER_ONNX_LOWERINGS_IDIOMS_H_
#define WEFT_COMPILER_ONNX_LOWERINGS_IDIOMS_H_

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "weft/compiler/onnx/node.h"

namespace weft::onnx {

using Integers = std::vector<int64_t>;

inline constexpr DType kBool = WEFT_DTYPE_I1;
inline constexpr DType kI32 = WEFT_DTYPE_I32;
inline constexpr DType kI64 = WEFT_DTYPE_I64;
inline constexpr DType kF32 = WEFT_DTYPE_F32;
inline constexpr DType kF64 = WEFT_DTYPE_F64;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Element types.

bool IsFloat(DType dtype);
// The float type to work in for a result of `dtype`: f32 for floats that are no wider, or else f64.
DType WorkingType(DType dtype);
Value Widen(Value x);  // To its working type.
// The type that an attribute names, or `fallback` if it is absent or 0.
DType TypeAttribute(const Node& n, std::string_view name, DType fallback);

// Checks. Each refuses the node if it can tell now, and otherwise gives a value that checks.

Value Check(const Node& n, Value x, Value condition, std::string_view message);
void CheckRank(Value x, int64_t rank, std::string_view name);
Value CheckShape(const Node& n, Value x, const Operands& extents, std::string_view name);
// The string attribute, which must be one of `choices`. The first stands for one that is absent.
std::string Choice(const Node& n, std::string_view name,
                   std::initializer_list<std::string_view> choices);

// What is known.

// Absent for a tensor with no elements, which is how some exporters leave out an input.
Value UnlessEmpty(Value x);
// Whether `x` is known to have one element, which is `number`.
bool IsKnownToBe(Value x, double number);

// Shapes. The axes from `first` up to `end` count from the front.

Integers Axes(int64_t first, int64_t end);
Operands Extents(Value x, int64_t first, int64_t end);
Value ElementCount(const Node& n, Value x, int64_t first, int64_t end);
Operands Join(std::initializer_list<Operands> lists);

// Views and moves.

// A 0 is an extent, and so a -1 would fail on some empty tensors.
Value Reshape(const Node& n, Value x, const Operands& extents);
Value AsScalar(const Node& n, Value x);  // Absent if `x` is.
Value AsVector(const Node& n, Value x);
Value Squeeze(const Node& n, Value x, const Integers& axes);
Value Unsqueeze(const Node& n, Value x, const Integers& axes);
// Makes a vector broadcast along `axis` of a tensor of that rank.
Value Along(const Node& n, Value vector, int64_t axis, int64_t rank);
Value Transpose(const Node& n, Value x, const Integers& permutation);
Value Slice(const Node& n, Value x, int64_t axis, const Operand& start, const Operand& end);
Value Gather(const Node& n, Value x, const Operand& indices, int64_t axis = 0);
Value Concat(const Node& n, const Values& parts, int64_t axis);
// Adds `value` at the end of an axis, or drops elements there, until it has that extent.
Value PadTo(const Node& n, Value x, int64_t axis, const Operand& extent, const Operand& value);

// New tensors.

Value Iota(const Node& n, const Operand& count);  // An i64 vector from 0.
Value Fill(const Node& n, DType dtype, const Operand& number, const Operands& extents);

// Unlike the core op, this leaves `x` as it is if there are no axes.
Value Reduce(const Node& n, OpCode code, Value x, const Integers& axes, bool keep_dims = true);
// For each element of `x`, the position of the last key that equals it, or else the keys' count.
// It takes logarithmic time for each. `keys` is a constant vector of the same type, without NaN.
Value FindKeys(const Node& n, Value x, Value keys);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_LOWERINGS_IDIOMS_H_
