// The shape rules of the ops that compute new values.
#include "weft/tensor/ops/rules.h"

namespace weft::tensor::rules {
namespace {

Dims BroadcastAll(Operands operands) {
  Dims dims = operands[0].dims;
  for (const TensorType& operand : operands.subspan(1)) BroadcastInto(dims, operand.dims);
  return dims;
}

Dims WithoutAxes(const Op& op, const Dims& dims, AxisSet axes) {
  const bool keep_dims = op.Get<bool>("keep_dims");
  Dims rest;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (!axes[axis] || keep_dims) rest.push_back(axes[axis] ? 1 : dims[axis]);
  }
  return rest;
}

// A conv's or pool's result, with the input's channels.
Dims Windowed(const Op& op, Operands operands) {
  const PerAxis<WindowAxis> axes = WindowAxes(op, operands);
  Dims dims = {operands[0].dims[0], operands[0].dims[1]};
  for (const WindowAxis& axis : axes) dims.push_back(axis.output);
  return dims;
}

}  // namespace

TensorTypes Elementwise(Operands operands, TypeSet allowed) {
  const DType dtype = CommonType(operands, allowed);
  return {{dtype, BroadcastAll(operands)}};
}

TensorTypes Predicate(Operands operands, TypeSet allowed) {
  CommonType(operands, allowed);
  return {{WEFT_DTYPE_I1, BroadcastAll(operands)}};
}

TensorTypes Cast(const Op& op, Operands operands) {
  CommonType(operands, kReals);
  CheckType(op.Get<DType>("to"), kReals, "'to'");
  return {{op.Get<DType>("to"), operands[0].dims}};
}

TensorTypes Where(const Op& /*op*/, Operands operands) {
  CheckType(operands[0].dtype, kBool, "the condition");
  const DType dtype = CommonType(operands.subspan(1), kAnyType);
  return {{dtype, BroadcastAll(operands)}};
}

TensorTypes Matmul(const Op& /*op*/, Operands operands) {
  const DType dtype = CommonType(operands, kNumbers);
  const std::span<const int64_t> a = operands[0].dims;
  const std::span<const int64_t> b = operands[1].dims;
  if (a.empty() || b.empty()) Refuse("neither operand may have rank 0");
  const int64_t b_rows = b[b.size() > 1 ? b.size() - 2 : 0];
  if (!MayEqual(a.back(), b_rows))
    Refuse("the inner extents ", a.back(), " and ", b_rows, " differ");
  Dims dims;
  for (const auto factor : {a, b}) {
    if (factor.size() > 2) BroadcastInto(dims, factor.first(factor.size() - 2));
  }
  if (a.size() > 1) dims.push_back(a[a.size() - 2]);
  if (b.size() > 1) dims.push_back(b.back());
  return {{dtype, std::move(dims)}};
}

TensorTypes Conv(const Op& op, Operands operands) {
  const DType dtype = CommonType(operands, kNumbers);
  Dims dims = Windowed(op, operands);
  const int64_t groups = op.Get<int64_t>("groups");
  if (groups < 1) Refuse("'groups' must be positive, not ", groups);
  const int64_t channels = dims[1];
  const int64_t expected = Times(operands[1].dims[1], groups);
  if (!MayEqual(channels, expected))
    Refuse("the input has ", channels, " channels, but the weights and 'groups' need ", expected);
  int64_t& filters = dims[1] = operands[1].dims[0];
  if (operands.size() == 3) {
    const Dims& bias = operands[2].dims;
    if (bias.size() != 1 || !MayEqual(bias[0], filters))
      Refuse("the bias must be a vector with an element for each filter");
    if (filters == kDynamic) filters = bias[0];
  }
  if (filters != kDynamic && filters % groups != 0)
    Refuse(filters, " filters cannot be divided into ", groups, " groups");
  return {{dtype, std::move(dims)}};
}

TensorTypes Pool(const Op& op, Operands operands) {
  const bool is_max = Choice(op, "mode", {"average", "max", "lp"}) == "max";
  const DType dtype = CommonType(operands, is_max ? kNumbers : kFloats);
  if (op.Get<int64_t>("p") < 1) Refuse("'p' must be positive, not ", op.Get<int64_t>("p"));
  return {{dtype, Windowed(op, operands)}};
}

TensorTypes Softmax(const Op& op, Operands operands) {
  AxisOf(op, operands[0].rank());
  return Elementwise(operands, kFloats);
}

TensorTypes Reduce(const Op& op, Operands operands, TypeSet allowed) {
  const DType dtype = CommonType(operands, allowed);
  return {{dtype, WithoutAxes(op, operands[0].dims, ReducedAxes(op, operands[0].rank()))}};
}

TensorTypes ArgExtreme(const Op& op, Operands operands) {
  CommonType(operands, kReals);
  const size_t axis = AxisOf(op, operands[0].rank());
  if (operands[0].dims[axis] == 0) Refuse("axis ", axis, " is empty");
  return {{WEFT_DTYPE_I64, WithoutAxes(op, operands[0].dims, AxisSet().set(axis))}};
}

TensorTypes TopK(const Op& op, Operands operands) {
  const DType dtype = CommonType(operands, kNumbers);
  Dims dims = operands[0].dims;
  int64_t& extent = dims[AxisOf(op, dims.size())];
  const int64_t k = op.Get<int64_t>("k");
  if (k < 0 || (extent != kDynamic && k > extent))
    Refuse("'k' is ", k, ", but must be between 0 and the extent of the axis");
  extent = k;
  return {{dtype, dims}, {WEFT_DTYPE_I64, dims}};
}

}  // namespace weft::tensor::rules
