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

Dims MatmulDims(std::span<const int64_t> a, std::span<const int64_t> b) {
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
  return dims;
}

void CheckZeroPoint(const TensorType& zero, const TensorType& matrix, size_t inner_axis) {
  bool fits = zero.dtype == matrix.dtype && zero.rank() <= matrix.rank();
  for (size_t i = 0; fits && i < zero.rank(); ++i) {
    const size_t axis = matrix.rank() - zero.rank() + i;
    fits = MayEqual(zero.dims[i], 1) ||
           (axis != inner_axis && MayEqual(zero.dims[i], matrix.dims[axis]));
  }
  if (!fits) Refuse("a ", zero.ToString(), " is not a zero point for a ", matrix.ToString());
}

// Of two operands of one element each.
DType ScalarsType(Operands operands, TypeSet allowed) {
  const DType dtype = CommonType(operands, allowed);
  for (const TensorType& operand : operands) CheckOneElement(operand, "each operand");
  return dtype;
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

TensorTypes Bitcast(const Op& op, Operands operands) {
  TensorTypes results = Cast(op, operands);
  if (DTypeSize(results[0].dtype) != DTypeSize(operands[0].dtype))
    Refuse("'to' is ", DTypeName(results[0].dtype), ", which has another size");
  return results;
}

TensorTypes Where(const Op& /*op*/, Operands operands) {
  CheckType(operands[0].dtype, kBool, "the condition");
  const DType dtype = CommonType(operands.subspan(1), kAnyType);
  return {{dtype, BroadcastAll(operands)}};
}

TensorTypes Range(const Op& op, Operands operands) {
  const DType dtype = ScalarsType(operands, kNumbers);
  return {{dtype, {AtLeast(op, "count", 0)}}};
}

TensorTypes Random(const Op& op, Operands operands) {
  const DType dtype = ScalarsType(operands, kFloats);
  return {{dtype, ExtentsIn(op, "shape")}};
}

TensorTypes Matmul(const Op& /*op*/, Operands operands) {
  const DType dtype = CommonType(operands, kNumbers);
  return {{dtype, MatmulDims(operands[0].dims, operands[1].dims)}};
}

TensorTypes MatmulInteger(const Op& /*op*/, Operands operands) {
  for (const TensorType& matrix : operands.first(2)) {
    if (matrix.dtype != WEFT_DTYPE_I8 && matrix.dtype != WEFT_DTYPE_UI8)
      Refuse("the elements must be i8 or ui8, not ", DTypeName(matrix.dtype));
  }
  Dims dims = MatmulDims(operands[0].dims, operands[1].dims);
  CheckZeroPoint(operands[2], operands[0], operands[0].rank() - 1);
  CheckZeroPoint(operands[3], operands[1], std::max<size_t>(operands[1].rank(), 2) - 2);
  return {{WEFT_DTYPE_I32, std::move(dims)}};
}

TensorTypes Softmax(const Op& op, Operands operands) {
  AxisOf(op, operands[0].rank());
  return Elementwise(operands, kFloats);
}

TensorTypes Reduce(const Op& op, Operands operands, TypeSet allowed) {
  const DType dtype = CommonType(operands, allowed);
  Dims dims = operands[0].dims;
  if (IsKnown(op, "axes")) return {{dtype, WithoutAxes(op, dims, ReducedAxes(op, dims.size()))}};
  const size_t kept = dims.size() - AxisCount(op, dims.size());
  if (!op.Get<bool>("keep_dims")) return {{dtype, Dims(kept, kDynamic)}};
  for (int64_t& extent : dims) extent = extent == 1 || kept == 0 ? 1 : kDynamic;
  return {{dtype, std::move(dims)}};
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
  const bool is_known = !op.IsFromOperand("k");
  if (is_known && (k < 0 || (extent != kDynamic && k > extent)))
    Refuse("'k' is ", k, ", but must be between 0 and the extent of the axis");
  extent = is_known ? k : kDynamic;
  return {{dtype, dims}, {WEFT_DTYPE_I64, dims}};
}

TensorTypes Cumulative(const Op& op, Operands operands) {
  if (!op.IsFromOperand("axis")) AxisOf(op, operands[0].rank());
  return Elementwise(operands, kNumbers);
}

TensorTypes Dft(const Op& op, Operands operands) {
  const DType dtype = CommonType(operands, kFloats);
  Dims dims = operands[0].dims;
  if (dims.size() < 2 || (!MayEqual(dims.back(), 1) && dims.back() != 2))
    Refuse("the operand needs a signal's axis, and a last axis of extent 1 or 2");
  const bool is_inverse = op.Get<bool>("inverse");
  const bool is_onesided = op.Get<bool>("onesided");
  if (is_onesided && !MayEqual(dims.back(), is_inverse ? 2 : 1))
    Refuse("with 'onesided', the operand must be ", is_inverse ? "complex" : "real");
  dims.back() = is_onesided && is_inverse ? 1 : 2;
  if (op.IsFromOperand("axis")) {
    if (is_onesided || !op.Get<Integers>("length").empty())
      std::fill(dims.begin(), dims.end() - 1, kDynamic);
    return {{dtype, std::move(dims)}};
  }
  const int64_t length = DftLength(op, operands[0]);
  dims[AxisOf(op, dims.size())] =
      is_onesided && !is_inverse && length != kDynamic ? (length / 2) + 1 : length;
  return {{dtype, std::move(dims)}};
}

TensorTypes Det(const Op& /*op*/, Operands operands) {
  const DType dtype = CommonType(operands, kFloats);
  const Dims& dims = operands[0].dims;
  if (dims.size() < 2 || !MayEqual(dims.back(), dims[dims.size() - 2]))
    Refuse("the last two axes must hold square matrices");
  return {{dtype, {dims.begin(), dims.end() - 2}}};
}

TensorTypes TreeEnsemble(const Op& op, Operands operands) {
  CheckType(operands[0].dtype, kFloats, "the elements");
  CheckType(operands[3].dtype, kFloats, "the values");
  if (operands[1].dtype != WEFT_DTYPE_I32 || operands[2].dtype != WEFT_DTYPE_I32)
    Refuse("the roots and the nodes must be i32");
  CheckDims(operands[0], {kDynamic, kDynamic}, "the features");
  CheckDims(operands[1], {kDynamic}, "the roots");
  CheckDims(operands[2], {kDynamic, 4}, "the nodes");
  CheckDims(operands[3], {operands[2].dims[0]}, "the values");
  Choice(op, "aggregate", {"sum", "mean", "min", "max"});
  return {{operands[3].dtype, {operands[0].dims[0], AtLeast(op, "targets", 1)}}};
}

}  // namespace weft::tensor::rules
