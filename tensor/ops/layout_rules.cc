// The shape rules of the views, and of the ops that move elements.
#include "weft/shape.h"
#include "weft/tensor/ops/rules.h"

namespace weft::tensor::rules {
namespace {

// The attribute `shape`, in which only -1 may be negative. What is not known of it is dynamic.
Dims ShapeAttribute(const Op& op) {
  const auto& shape = op.Get<Integers>("shape");
  CheckRank(shape.size());
  Dims dims(shape.begin(), shape.end());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (!IsKnown(op, "shape", axis)) dims[axis] = kDynamic;
    if (dims[axis] < -1) Refuse("'shape' holds the extent ", dims[axis]);
  }
  return dims;
}

// Checks that the two agree except on the `free` axes, and fills in what only `other` knows.
void Unify(Dims& dims, const Dims& other, AxisSet free) {
  if (dims.size() != other.size())
    Refuse("the ranks ", dims.size(), " and ", other.size(), " differ");
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (free[axis]) continue;
    if (!MayEqual(dims[axis], other[axis]))
      Refuse("the extents ", dims[axis], " and ", other[axis], " of axis ", axis, " differ");
    if (dims[axis] == kDynamic) dims[axis] = other[axis];
  }
}

// The extents of `target` that line up with those of `operand`.
std::span<int64_t> Trailing(Dims& target, const TensorType& operand) {
  if (operand.rank() > target.size())
    Refuse("rank ", operand.rank(), " does not broadcast to rank ", target.size());
  return std::span(target).last(operand.rank());
}

TensorTypes BroadcastTo(const TensorType& operand, Dims target) {
  const std::span<int64_t> aligned = Trailing(target, operand);
  for (size_t axis = 0; axis < operand.rank(); ++axis) {
    const int64_t extent = operand.dims[axis];
    if (extent != 1 && !MayEqual(extent, aligned[axis]))
      Refuse("the extent ", extent, " does not broadcast to ", aligned[axis]);
  }
  return {{operand.dtype, std::move(target)}};
}

}  // namespace

TensorTypes Reshape(const Op& op, Operands operands) {
  const Dims& from = operands[0].dims;
  const auto& shape = op.Get<Integers>("shape");
  Dims dims = ShapeAttribute(op);
  if (std::ranges::count(shape, -1) > 1) Refuse("'shape' may hold -1 only once");

  // A dynamic extent that a 0 keeps is on both sides, and so is left out of both products.
  Dims source = from;
  bool may_be_empty = false;
  int64_t given = 1;
  int64_t* inferred = nullptr;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (shape[axis] == 0 && !op.Get<bool>("allow_zero")) {
      if (axis >= from.size()) Refuse("a 0 in 'shape' keeps axis ", axis, ", which does not exist");
      dims[axis] = from[axis];
    }
    if (shape[axis] == -1) {
      inferred = &dims[axis];
    } else if (dims[axis] == kDynamic) {
      if (shape[axis] == 0) source[axis] = 1;
      may_be_empty = true;
    } else {
      given = Times(given, dims[axis]);
    }
  }
  const int64_t count = IsKnown(op, "shape") ? Product(source) : kDynamic;
  if (inferred != nullptr && given == 0)
    Refuse("the -1 in the shape ", FormatList(shape), " is ambiguous, as another extent is 0");
  if (count != kDynamic) {
    if (inferred != nullptr ? count % given != 0 : count != given && !may_be_empty)
      Refuse("the elements do not fit the shape ", FormatList(shape));
    if (inferred != nullptr) *inferred = count / given;
  }
  return {{operands[0].dtype, std::move(dims)}};
}

TensorTypes Flatten(const Op& op, Operands operands) {
  const std::span<const int64_t> dims = operands[0].dims;
  const size_t axis =
      op.Get<int64_t>("axis") == std::ssize(dims) ? dims.size() : AxisOf(op, dims.size());
  return {{operands[0].dtype, {Product(dims.first(axis)), Product(dims.subspan(axis))}}};
}

TensorTypes Squeeze(const Op& op, Operands operands) {
  const TensorType& operand = operands[0];
  if (!IsKnown(op, "axes"))
    return {{operand.dtype, Dims(operand.rank() - AxisCount(op, operand.rank()), kDynamic)}};
  const Dims axes = DistinctAxes(op.Get<Integers>("axes"), operand.rank());
  if (axes.empty() && !operand.is_static())
    Refuse("'axes' must be given, as the rank would depend on a dynamic extent");
  Dims dims;
  for (size_t axis = 0; axis < operand.rank(); ++axis) {
    const int64_t extent = operand.dims[axis];
    if (axes.empty() ? extent != 1 : std::ranges::count(axes, axis) == 0) {
      dims.push_back(extent);
    } else if (!MayEqual(extent, 1)) {
      Refuse("the extent of axis ", axis, " is ", extent, ", not 1");
    }
  }
  return {{operand.dtype, std::move(dims)}};
}

TensorTypes Unsqueeze(const Op& op, Operands operands) {
  const auto& listed = op.Get<Integers>("axes");
  const size_t rank = operands[0].rank() + listed.size();
  if (!IsKnown(op, "axes"))
    return {{operands[0].dtype, Dims(rank, Product(operands[0].dims) == 1 ? 1 : kDynamic)}};
  const Dims axes = DistinctAxes(listed, rank);
  const int64_t* next = operands[0].dims.data();
  Dims dims;
  for (size_t axis = 0; axis < rank; ++axis)
    dims.push_back(std::ranges::count(axes, axis) != 0 ? 1 : *next++);
  return {{operands[0].dtype, std::move(dims)}};
}

TensorTypes MatchDims(const Op& op, Operands operands) {
  Dims dims = operands[0].dims;
  const int64_t count = op.Get<int64_t>("count");
  if (count < -1 || count > std::ssize(dims))
    Refuse("'count' is ", count, ", which is out of range");
  AxisSet free;
  if (count != -1) free = ~AxisSet() << count;
  Unify(dims, operands[1].dims, free);
  return {{operands[0].dtype, std::move(dims)}};
}

TensorTypes Assert(const Op& /*op*/, Operands operands) {
  CheckType(operands[1].dtype, kBool, "the condition");
  return {operands[0]};
}

TensorTypes ShapeOf(const Op& /*op*/, Operands operands) {
  return {{WEFT_DTYPE_I64, {std::ssize(operands[0].dims)}}};
}

TensorTypes Broadcast(const Op& op, Operands operands) {
  Dims target = ShapeAttribute(op);
  const std::span<int64_t> aligned = Trailing(target, operands[0]);
  const std::span<const int64_t> shape = op.Get<Integers>("shape");
  const size_t added = shape.size() - aligned.size();
  if (std::ranges::count(shape.first(added), -1) != 0)
    Refuse("a -1 in 'shape' keeps an axis that does not exist");
  for (size_t axis = 0; axis < aligned.size(); ++axis) {
    if (shape[added + axis] == -1) aligned[axis] = operands[0].dims[axis];
  }
  return BroadcastTo(operands[0], std::move(target));
}

TensorTypes BroadcastLike(const Op& /*op*/, Operands operands) {
  return BroadcastTo(operands[0], operands[1].dims);
}

TensorTypes Expand(const Op& op, Operands operands) {
  Dims dims = ExtentsIn(op, "shape");
  BroadcastInto(dims, operands[0].dims);
  return {{operands[0].dtype, std::move(dims)}};
}

TensorTypes Transpose(const Op& op, Operands operands) {
  Dims dims = Permutation(op, operands[0].rank());
  for (int64_t& axis : dims) axis = operands[0].dims[axis];
  return {{operands[0].dtype, std::move(dims)}};
}

TensorTypes Slice(const Op& op, Operands operands) {
  if (!IsKnown(op, "axes")) return {{operands[0].dtype, Dims(operands[0].rank(), kDynamic)}};
  Dims dims;
  for (const SliceAxis& axis : SliceAxes(op, operands[0])) dims.push_back(axis.count);
  return {{operands[0].dtype, std::move(dims)}};
}

TensorTypes Concat(const Op& op, Operands operands) {
  const DType dtype = CommonType(operands, kAnyType);
  Dims dims = operands[0].dims;
  const size_t joined = AxisOf(op, dims.size());
  for (const TensorType& operand : operands.subspan(1)) {
    Unify(dims, operand.dims, AxisSet().set(joined));
    dims[joined] = Plus(dims[joined], operand.dims[joined]);
  }
  return {{dtype, std::move(dims)}};
}

TensorTypes Pad(const Op& op, Operands operands) {
  const DType dtype = CommonType(operands, kAnyType);
  const auto mode = Choice(op, "mode", {"constant", "reflect", "edge", "wrap"});
  if (operands.size() == 2) CheckOneElement(operands[1], "the value");
  if (!IsKnown(op, "axes")) return {{dtype, Dims(operands[0].rank(), kDynamic)}};
  Dims dims;
  for (const PadAxis& axis : PadAxes(op, operands[0])) {
    const int64_t added = Plus(axis.before, axis.after);
    if (axis.kept == 0 && added != 0 && mode != "constant")
      Refuse("axis ", dims.size(), " has no elements for the mode \"", mode, "\" to repeat");
    dims.push_back(Plus(axis.kept, added));
  }
  return {{dtype, std::move(dims)}};
}

}  // namespace weft::tensor::rules
