#include "weft/compiler/graph/values.h"

#include <algorithm>
#include <utility>

#include "weft/compiler/graph/errors.h"
#include "weft/compiler/graph/signature.h"

namespace weft::graph {
namespace {

// The results' types when every operand is at one end of its ranges.
Result<tensor::TensorTypes> InferAt(int64_t Dimension::* end, const tensor::Op& op,
                                    const Values& operands) {
  std::vector<tensor::TensorType> types;
  for (const Value& operand : operands) {
    tensor::TensorType& type = types.emplace_back(operand.shape.type());
    for (const Dimension& range : operand.shape.dimensions()) {
      type.dims.push_back(range.*end == Dimension::kUnbounded ? tensor::kDynamic : range.*end);
    }
  }
  return InferTypes(op, types);
}

// A longer operand gives a result at least as long, unless it is a convolution's window or is
// sliced from the back.
bool IsMonotonic(const tensor::Op& op, const Values& operands) {
  if (op.def->code == tensor::OpCode::kConv) return !operands[1].shape.is_dynamic();
  if (op.def->code != tensor::OpCode::kSlice) return true;
  const auto has_negative = [&](std::string_view name) {
    return std::ranges::any_of(op.Get<std::vector<int64_t>>(name), [](int64_t n) { return n < 0; });
  };
  return !has_negative("starts") && !has_negative("steps");
}

// Broadcasting a bounded length with an unbounded one would seem to give the bound.
bool MeetsUnboundedLength(const Values& operands, size_t axes_from_back) {
  return operands.size() > 1 && std::ranges::any_of(operands, [&](const Value& operand) {
           const std::vector<Dimension> ranges = operand.shape.dimensions();
           return axes_from_back <= ranges.size() &&
                  ranges[ranges.size() - axes_from_back].max == Dimension::kUnbounded;
         });
}

Shape WithRanges(const tensor::TensorType& type, size_t result, const tensor::Op& op,
                 const Values& operands) {
  const Shape shape = ShapeOf(type);
  if (!shape.is_dynamic() || !IsMonotonic(op, operands)) return shape;
  const Result<tensor::TensorTypes> least = InferAt(&Dimension::min, op, operands);
  const Result<tensor::TensorTypes> most = InferAt(&Dimension::max, op, operands);
  std::vector<Dimension> ranges = shape.dimensions();
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    if (type.dims[axis] != tensor::kDynamic) continue;
    Dimension& range = ranges[axis];
    if (most.ok() && (*most)[result].dims[axis] > 0 &&
        !MeetsUnboundedLength(operands, ranges.size() - axis))
      range.max = (*most)[result].dims[axis];
    // A range of one length would be static, which the IR's type is not.
    if (least.ok()) range.min = std::clamp<int64_t>((*least)[result].dims[axis], 0, range.max - 1);
  }
  return Shape::Dynamic(type.dtype, std::move(ranges), Caller());
}

}  // namespace

Ir::Values HandlesOf(const Values& values) {
  Ir::Values handles;
  for (const Value& value : values) handles.push_back(value.handle);
  return handles;
}

std::vector<Ir::Type> TypesOf(const std::vector<Shape>& shapes) {
  std::vector<Ir::Type> types;
  for (const Shape& shape : shapes) types.push_back(Ir::Type::Of(shape));
  return types;
}

std::vector<Shape> ShapesOf(const Values& values) {
  std::vector<Shape> shapes;
  for (const Value& value : values) shapes.push_back(value.shape);
  return shapes;
}

Values WithShapes(const Ir::Values& handles, const std::vector<Shape>& shapes) {
  Values values;
  for (const Shape& shape : shapes) values.push_back({handles[values.size()], shape});
  return values;
}

Values Apply(Ir& ir, const tensor::Op& op, const Values& operands) {
  std::vector<tensor::TensorType> types;
  for (const Value& operand : operands) types.push_back(TypeOf(operand.shape));
  const Result<tensor::TensorTypes> results = InferTypes(op, types);
  if (!results.ok()) {
    // The builder shows the shapes that its caller gave, which may not be these.
    const std::string_view message = results.status().message();
    Fail(message.substr(0, message.rfind("; given ")));
  }
  std::vector<Shape> shapes;
  for (const tensor::TensorType& type : *results) {
    shapes.push_back(WithRanges(type, shapes.size(), op, operands));
  }
  return WithShapes(ir.AddCoreOp(op, HandlesOf(operands)), shapes);
}

Value AddConstant(Ir& ir, const Tensor& tensor) {
  return {ir.AddConstant(tensor), Argument(tensor).shape()};
}

Value CastTo(Ir& ir, DType type, const Value& value) {
  if (value.shape.type() == type) return value;
  return Apply(ir, tensor::Op(tensor::OpCode::kCast).Set("to", type), {value})[0];
}

}  // namespace weft::graph
