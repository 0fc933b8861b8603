// The core tensor ops. The dialect, the builder and every back end read this one table, and each
// op's shape rule serves both the compiler and dynamic shapes at run time.
#ifndef WEFT_TENSOR_OPS_OP_H_
#define WEFT_TENSOR_OPS_OP_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weft/status.h"
#include "weft/tensor/ops/op_list.h"
#include "weft/tensor/ops/tensor_type.h"

namespace weft::tensor {

// In a program these are i64, f64, i1, a string, a type, and arrays of i64 and of f64.
using AttributeValue = std::variant<int64_t, double, bool, std::string, DType, std::vector<int64_t>,
                                    std::vector<double>>;

// In a list of integers that comes from an operand: an element that is not known yet.
inline constexpr int64_t kUnknown = INT64_MIN;

struct AttributeDef {
  std::string_view name;
  AttributeValue default_value;  // Even if it is required, this gives its kind.
  bool is_required = false;
  bool may_be_operand = false;  // See Op::from_operands.
};

struct Op;

struct OpDef {
  OpCode code;
  std::string_view name;  // Without a dialect: "add".
  size_t least_operands;
  size_t most_operands;
  size_t result_count;
  std::vector<AttributeDef> attributes;  // In name order.
  // Its one result has its first operand's bytes, so nothing is copied.
  bool is_view = false;
  // Throws StatusError. Call InferTypes instead.
  TensorTypes (*infer)(const Op& op, std::span<const TensorType> operands);
  // Its results may differ from call to call, so it must be neither folded nor merged with another.
  bool is_random = false;
};

// By OpCode. The table is made on first use.
std::span<const OpDef> AllOps();
// Null if there is none.
const OpDef* FindOp(std::string_view name);

// An op with its attributes.
struct Op {
  // With the default attributes.
  explicit Op(const OpDef& def);
  explicit Op(OpCode code) : Op(AllOps()[static_cast<size_t>(code)]) {}

  // The op must have an attribute of that name and kind.
  template <typename T>
  const T& Get(std::string_view name) const {
    return std::get<T>(attributes[IndexOf(name)]);
  }
  Op& Set(std::string_view name, AttributeValue value) {
    attributes[IndexOf(name)] = std::move(value);
    return *this;
  }

  // Throws StatusError if it has no such attribute.
  size_t IndexOf(std::string_view name) const;
  bool IsFromOperand(std::string_view name) const;

  const OpDef* def;
  std::vector<AttributeValue> attributes;  // One for each of the definition's.
  // The attributes that the last operands give, in their order. Each of those has a static type of
  // rank 0 or 1. A list of integers that is named here holds what is known of it, which is checked
  // at run time: nothing if it is empty, and otherwise all but its kUnknown elements. The value of
  // any other attribute that is named here means nothing.
  std::vector<std::string> from_operands;
};

// The results' types, or what is wrong with the attributes or the operands; the message does not
// name the op. `operands` ends with those that give attributes. Dynamic extents and unknown values
// pass every check that they might, and an extent that depends on one is dynamic. With neither, it
// accepts only what the kernels can compute, and the results are static and their sizes fit in an
// int64_t.
Result<TensorTypes> InferTypes(const Op& op, std::span<const TensorType> operands);

}  // namespace weft::tensor

#endif  // WEFT_TENSOR_OPS_OP_H_
