// The builder's operators: their attributes, and how each is written in core ops.
#ifndef WEFT_COMPILER_GRAPH_OPERATORS_H_
#define WEFT_COMPILER_GRAPH_OPERATORS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/compiler/graph/attribute_text.h"
#include "weft/compiler/graph/values.h"
#include "weft/tensor/ops/op.h"

namespace weft::graph {

inline constexpr std::string_view kIf = "if";
inline constexpr std::string_view kLoop = "loop";
inline constexpr std::string_view kGetTupleElement = "get_tuple_elem";

struct Operator;

// What an Operation holds. Its constructor checks the attributes of an operator.
struct OperationDef {
  OperationDef(std::string_view name, std::string_view attributes);

  // Of an operator that has this attribute.
  template <typename T>
  const T& Get(std::string_view attribute) const {
    return std::get<T>(Find(attribute));
  }
  const tensor::AttributeValue& Find(std::string_view attribute) const;

  std::string name;
  AttributeText text;
  const Operator* op;  // Null if `name` may be a kernel's.
  std::vector<tensor::AttributeValue> values;
};

std::vector<std::string_view> OperatorNames();
void CheckInputCount(size_t count, size_t least, size_t most);

// Adds the ops of an operator other than the three above. After an error, some may have been added.
Values Translate(Ir& ir, const OperationDef& operation, const Values& inputs);

}  // namespace weft::graph

#endif  // WEFT_COMPILER_GRAPH_OPERATORS_H_
