// The tensors that the lowering of an ONNX op computes with. No MLIR and no protobuf.
#ifndef WEFT_COMPILER_ONNX_VALUE_H_
#define WEFT_COMPILER_ONNX_VALUE_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weft/tensor/ops/op.h"

namespace weft::onnx {

using enum tensor::OpCode;
using tensor::Dims;
using tensor::kDynamic;
using tensor::OpCode;
using tensor::TensorType;

struct ValueData;

// A handle to a tensor of the program being written, or to none, as for an optional input that was
// left out. Any other use of an absent one refuses the node, as does a wrong axis.
class Value {
 public:
  Value() = default;
  explicit Value(ValueData* data) : data_(data) {}

  explicit operator bool() const { return data_ != nullptr; }

  const TensorType& type() const;
  DType dtype() const { return type().dtype; }
  const Dims& dims() const { return type().dims; }
  int64_t rank() const { return static_cast<int64_t>(type().rank()); }
  // An axis that may count from the back, counted from the front.
  int64_t Axis(int64_t axis) const;
  // May be kDynamic.
  int64_t dim(int64_t axis) const { return dims()[Axis(axis)]; }

  // Its elements, converted, if it is a constant of any size or was worked out from small ones.
  std::optional<std::vector<int64_t>> KnownInts() const;
  std::optional<std::vector<double>> KnownFloats() const;

  // These write no op where they need none.
  Value Cast(DType to) const;
  Value Shape() const;               // An i64 vector.
  Value Extent(int64_t axis) const;  // An i64 of rank 0.

  ValueData* data() const { return data_; }

 private:
  ValueData* data_ = nullptr;
};

using Values = std::vector<Value>;

// A value, or a number. A number becomes a constant of rank 0 with the element type of the op's
// first value (not counting the condition of `where`). But it is an i64 as the indices of `gather`,
// and with no value beside it, it is an i64 or an f32.
struct Operand {
  // NOLINTBEGIN(google-explicit-constructor): lowerings write `{x, 0.5}`.
  Operand(Value value) : held(value) {}
  Operand(std::integral auto number) : held(static_cast<int64_t>(number)) {}
  Operand(std::floating_point auto number) : held(static_cast<double>(number)) {}
  // NOLINTEND(google-explicit-constructor)

  std::variant<Value, int64_t, double> held;
};

// The operands of one op. Absent values at the end are dropped.
struct Operands : std::vector<Operand> {
  using vector::vector;
  // NOLINTNEXTLINE(google-explicit-constructor)
  Operands(const Values& values) : vector(values.begin(), values.end()) {}
};

// An attribute of a core op, which is converted to the kind that the op defines: an integer will
// do for a bool or a float, and one number for a list.
//
//   {"axis", 1}   {"mode", "edge"}   {"axes", n.Ints("axes")}   {"shape", n.input(1)}
//   {"shape", {x.Extent(0), -1, 4}}
//
// A value has rank 0 or 1 and a static type. If its elements are known it becomes a plain
// attribute, and otherwise an operand. The items of a list are joined end to end. An absent value
// leaves the default.
struct Attribute {
  template <std::convertible_to<Operand> T>
  Attribute(std::string_view name, T item) : name(name), held(Operands{Operand(item)}) {}
  Attribute(std::string_view name, std::initializer_list<Operand> items)
      : name(name), held(Operands(items)) {}
  Attribute(std::string_view name, Operands items) : name(name), held(std::move(items)) {}
  Attribute(std::string_view name, const std::vector<int64_t>& list) : name(name), held(list) {}
  Attribute(std::string_view name, const std::vector<double>& list) : name(name), held(list) {}
  Attribute(std::string_view name, const Dims& list)
      : Attribute(name, std::vector<int64_t>(list.begin(), list.end())) {}
  Attribute(std::string_view name, std::string_view text) : name(name), held(std::string(text)) {}
  Attribute(std::string_view name, DType dtype) : name(name), held(dtype) {}

  std::string_view name;
  std::variant<Operands, tensor::AttributeValue> held;
};

using Attributes = std::vector<Attribute>;

// The core ops of the same meaning. One operand at least must be a value.
Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
Value operator/(const Operand& a, const Operand& b);
Value operator%(const Operand& a, const Operand& b);  // With the divisor's sign.
Value operator<(const Operand& a, const Operand& b);
Value operator<=(const Operand& a, const Operand& b);
Value operator>(const Operand& a, const Operand& b);
Value operator>=(const Operand& a, const Operand& b);
Value operator&(const Operand& a, const Operand& b);
Value operator|(const Operand& a, const Operand& b);
Value operator-(Value x);
Value operator~(Value x);  // `not`.
Value Equal(const Operand& a, const Operand& b);
Value Max(const Operand& a, const Operand& b);
Value Min(const Operand& a, const Operand& b);
Value Where(Value condition, const Operand& if_true, const Operand& if_false);

// Gives up on the node being lowered. The driver puts the node's name and op type before `reason`.
[[noreturn]] void Refuse(std::string_view reason);

// From a TensorProto.DataType, as in the `to` of Cast. Refuses one that weft lacks.
DType ElementType(int64_t onnx_type);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_VALUE_H_
