// Values of the IR with their shapes, and the core ops that make them.
#ifndef WEFT_COMPILER_GRAPH_VALUES_H_
#define WEFT_COMPILER_GRAPH_VALUES_H_

#include <vector>

#include "weft/compiler/graph/ir.h"
#include "weft/graph_values.h"
#include "weft/tensor/ops/op.h"

namespace weft::graph {

// The shape has a dynamic length exactly where the handle's type has.
struct Value {
  Ir::Value handle;
  Shape shape;
};
using Values = std::vector<Value>;

Ir::Values HandlesOf(const Values& values);
std::vector<Ir::Type> TypesOf(const std::vector<Shape>& shapes);
std::vector<Shape> ShapesOf(const Values& values);
// Pairs as many handles as there are shapes.
Values WithShapes(const Ir::Values& handles, const std::vector<Shape>& shapes);

// Adds a core op, and works out the ranges of its dynamic lengths.
Values Apply(Ir& ir, const tensor::Op& op, const Values& operands);
Value AddConstant(Ir& ir, const Tensor& tensor);
// Adds nothing if it has that type.
Value CastTo(Ir& ir, DType type, const Value& value);

}  // namespace weft::graph

#endif  // WEFT_COMPILER_GRAPH_VALUES_H_
