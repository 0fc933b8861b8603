// The shape rules of the ops that take or give indices.
#include <array>

#include "weft/tensor/ops/rules.h"

namespace weft::tensor::rules {
namespace {

// What gather_nd gives.
Dims SlicesOf(const TensorType& data, const TensorType& indices, size_t batch_rank) {
  CheckType(indices.dtype, kIntegers, "the indices");
  if (indices.rank() <= batch_rank) Refuse("the indices need an axis for the coordinates");
  const int64_t depth = indices.dims.back();
  if (depth == kDynamic)
    Refuse("the indices' last extent must be static, as the rank depends on it");
  if (batch_rank + depth > data.rank())
    Refuse("the data has too few axes for ", depth, " coordinates");
  Dims dims(indices.dims.begin(), indices.dims.end() - 1);
  for (size_t axis = 0; axis < batch_rank; ++axis) {
    if (!MayEqual(dims[axis], data.dims[axis]))
      Refuse("the batch extents ", data.dims[axis], " and ", dims[axis], " differ");
  }
  dims.insert(dims.end(), data.dims.begin() + batch_rank + depth, data.dims.end());
  return dims;
}

}  // namespace

TensorTypes Gather(const Op& op, Operands operands) {
  const TensorType& indices = operands[1];
  CheckType(indices.dtype, kIntegers, "the indices");
  Dims dims = operands[0].dims;
  const size_t axis = AxisOf(op, dims.size());
  dims.insert(dims.erase(dims.begin() + axis), indices.dims.begin(), indices.dims.end());
  return {{operands[0].dtype, std::move(dims)}};
}

TensorTypes GatherElements(const Op& op, Operands operands) {
  const Dims& data = operands[0].dims;
  const Dims& indices = operands[1].dims;
  CheckType(operands[1].dtype, kIntegers, "the indices");
  const size_t indexed = AxisOf(op, data.size());
  if (indices.size() != data.size()) Refuse("the indices must have the data's rank");
  for (size_t axis = 0; axis < data.size(); ++axis) {
    if (axis != indexed && data[axis] != kDynamic && indices[axis] > data[axis])
      Refuse("the indices are longer than the data along axis ", axis);
  }
  return {{operands[0].dtype, indices}};
}

TensorTypes GatherNd(const Op& op, Operands operands) {
  return {{operands[0].dtype, SlicesOf(operands[0], operands[1], AtLeast(op, "batch_dims", 0))}};
}

TensorTypes Scatter(const Op& op, Operands operands) {
  const bool reduces = Choice(op, "reduction", {"none", "add", "mul", "max", "min"}) != "none";
  CommonType(std::array{operands[0], operands[2]}, reduces ? kReals : kAnyType);
  CheckDims(operands[2],
            op.def->code == OpCode::kScatterNd ? SlicesOf(operands[0], operands[1], 0)
                                               : GatherElements(op, operands)[0].dims,
            "the updates");
  return {operands[0]};
}

TensorTypes Nonzero(const Op& op, Operands operands) {
  CommonType(operands, kReals);
  const int64_t count = AtLeast(op, "count", 0);
  if (operands[0].is_static() && count > operands[0].elements())
    Refuse("'count' is ", count, ", which is more than the operand has elements");
  return {{WEFT_DTYPE_I64, {std::ssize(operands[0].dims), count}}};
}

TensorTypes Unique(const Op& op, Operands operands) {
  CommonType(operands, kReals);
  const TensorType list = {WEFT_DTYPE_I64, {operands[0].dims[AxisOf(op, operands[0].rank())]}};
  return {list, list, list, {WEFT_DTYPE_I64, {}}};
}

TensorTypes NonMaxSuppression(const Op& op, Operands operands) {
  CommonType(operands, kFloats);
  CheckDims(operands[0], {kDynamic, kDynamic, 4}, "the boxes");
  CheckDims(operands[1], {operands[0].dims[0], kDynamic, operands[0].dims[1]}, "the scores");
  const Dims& scores = operands[1].dims;
  const int64_t each = op.IsFromOperand("limit") || scores[2] == kDynamic
                           ? kDynamic
                           : std::clamp<int64_t>(op.Get<int64_t>("limit"), 0, scores[2]);
  return {{WEFT_DTYPE_I64, {Times(Times(scores[0], scores[1]), each), 3}}, {WEFT_DTYPE_I64, {}}};
}

}  // namespace weft::tensor::rules
