// The shapes of a program's parameters and results, and how they are kept in `weft.shape` labels.
#ifndef WEFT_COMPILER_GRAPH_SIGNATURE_H_
#define WEFT_COMPILER_GRAPH_SIGNATURE_H_

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph_values.h"
#include "weft/tensor/ops/tensor_type.h"

namespace weft::graph {

inline constexpr std::string_view kMainFunction = "main";

struct Signature {
  // These take a type as a program spells it, and labels that may be empty.
  void AddParameter(std::string_view name, std::string_view type, std::string_view label);
  void AddOutput(std::string_view type, std::string_view label);

  std::vector<std::pair<std::string, Shape>> parameters;
  std::vector<Shape> outputs;
};

// What the shape has beyond its type: "{strides: [1, 2]}", "{min: [1], max: [8]}" or nothing.
std::string LabelOf(const Shape& shape);

inline tensor::TensorType TypeOf(const Shape& shape) {
  return {shape.type(), {shape.lengths().begin(), shape.lengths().end()}};
}
// Row-major, with no bounds on the dynamic extents.
Shape ShapeOf(const tensor::TensorType& type);
// The shape that a value has as a result: row-major, unless it is a scalar.
Shape WithoutStrides(const Shape& shape);

}  // namespace weft::graph

#endif  // WEFT_COMPILER_GRAPH_SIGNATURE_H_
