#include "weft/compiler/onnx/lowerings/idioms.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace weft::onnx {
namespace {

template <typename T>
Integers SortedOrder(const std::optional<std::vector<T>>& keys) {
  if (!keys) Refuse("the keys must be constant");
  Integers order = Axes(0, std::ssize(*keys));
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return (*keys)[a] < (*keys)[b]; });
  return order;
}

}  // namespace

bool IsFloat(DType dtype) {
  return dtype == WEFT_DTYPE_F16 || dtype == WEFT_DTYPE_BF16 || dtype == kF32 || dtype == kF64;
}

DType WorkingType(DType dtype) { return IsFloat(dtype) && dtype != kF64 ? kF32 : kF64; }

Value Widen(Value x) { return x.Cast(WorkingType(x.dtype())); }

DType TypeAttribute(const Node& n, std::string_view name, DType fallback) {
  const int64_t type = n.Int(name, 0);
  return type == 0 ? fallback : ElementType(type);
}

Value Check(const Node& n, Value x, Value condition, std::string_view message) {
  const std::optional<Integers> known = condition.KnownInts();
  if (!known) return n.Emit(kAssert, {x, condition}, {{"message", message}});
  if (std::ranges::count(*known, 0) != 0) Refuse(message);
  return x;
}

void CheckRank(Value x, int64_t rank, std::string_view name) {
  if (x.rank() != rank)
    Refuse(absl::StrCat("'", name, "' must have rank ", rank, ", but is a ", x.type().ToString()));
}

Value CheckShape(const Node& n, Value x, const Operands& extents, std::string_view name) {
  CheckRank(x, std::ssize(extents), name);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    x = Check(n, x, Equal(x.Extent(axis), extents[axis]),
              absl::StrCat("axis ", axis, " of '", name,
                           "' does not fit the attributes and the other inputs"));
  }
  return x;
}

std::string Choice(const Node& n, std::string_view name,
                   std::initializer_list<std::string_view> choices) {
  std::string chosen = n.String(name, *choices.begin());
  if (std::ranges::count(choices, chosen) == 0) {
    Refuse(absl::StrCat("'", name, "' is \"", chosen,
                        "\", but must be one of: ", absl::StrJoin(choices, ", ")));
  }
  return chosen;
}

Value UnlessEmpty(Value x) { return x && std::ranges::count(x.dims(), 0) == 0 ? x : Value(); }

bool IsKnownToBe(Value x, double number) {
  return std::ranges::count(x.dims(), 1) == x.rank() && x.KnownFloats() == std::vector{number};
}

Integers Axes(int64_t first, int64_t end) {
  Integers axes;
  for (int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Operands Extents(Value x, int64_t first, int64_t end) {
  Operands extents;
  for (const int64_t axis : Axes(first, end))
    extents.push_back(x.dim(axis) == kDynamic ? Operand(x.Extent(axis)) : Operand(x.dim(axis)));
  return extents;
}

Value ElementCount(const Node& n, Value x, int64_t first, int64_t end) {
  if (first >= end) return n.Constant(kI64, 1);
  Value count = x.Extent(first);
  for (const Operand& extent : Extents(x, first + 1, end)) count = count * extent;
  return count;
}

Operands Join(std::initializer_list<Operands> lists) {
  Operands joined;
  for (const Operands& list : lists) joined.insert(joined.end(), list.begin(), list.end());
  return joined;
}

Value Reshape(const Node& n, Value x, const Operands& extents) {
  return n.Emit(kReshape, {x}, {{"shape", extents}, {"allow_zero", true}});
}

Value AsScalar(const Node& n, Value x) {
  return !x || x.rank() == 0 ? x : n.Emit(kReshape, {x}, {{"shape", Integers()}});
}

Value AsVector(const Node& n, Value x) { return x.rank() == 1 ? x : Reshape(n, x, {-1}); }

Value Squeeze(const Node& n, Value x, const Integers& axes) {
  return axes.empty() ? x : n.Emit(kSqueeze, {x}, {{"axes", axes}});
}

Value Unsqueeze(const Node& n, Value x, const Integers& axes) {
  return axes.empty() ? x : n.Emit(kUnsqueeze, {x}, {{"axes", axes}});
}

Value Along(const Node& n, Value vector, int64_t axis, int64_t rank) {
  if (vector.rank() > 1) Refuse("expected a vector, found a " + vector.type().ToString());
  return vector.rank() == 0 ? vector : Unsqueeze(n, vector, Axes(1, rank - axis));
}

Value Transpose(const Node& n, Value x, const Integers& permutation) {
  if (permutation == Axes(0, x.rank())) return x;
  return n.Emit(kTranspose, {x}, {{"permutation", permutation}});
}

Value Slice(const Node& n, Value x, int64_t axis, const Operand& start, const Operand& end) {
  return n.Emit(kSlice, {x}, {{"axes", axis}, {"starts", start}, {"ends", end}});
}

Value Gather(const Node& n, Value x, const Operand& indices, int64_t axis) {
  return n.Emit(kGather, {x, indices}, {{"axis", axis}});
}

Value Concat(const Node& n, const Values& parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : n.Emit(kConcat, parts, {{"axis", axis}});
}

Value PadTo(const Node& n, Value x, int64_t axis, const Operand& extent, const Operand& value) {
  const Value added = extent - x.Extent(axis);
  if (IsKnownToBe(added, 0)) return x;
  return n.Emit(kPad, {x, value}, {{"axes", axis}, {"pads", {0, added}}});
}

Value Iota(const Node& n, const Operand& count) {
  return n.Emit(kRange, {0, 1}, {{"count", count}});
}

Value Fill(const Node& n, DType dtype, const Operand& number, const Operands& extents) {
  return n.Emit(kExpand, {n.Constant(dtype, number)}, {{"shape", extents}});
}

Value Reduce(const Node& n, OpCode code, Value x, const Integers& axes, bool keep_dims) {
  return axes.empty() ? x : n.Emit(code, {x}, {{"axes", axes}, {"keep_dims", keep_dims}});
}

Value FindKeys(const Node& n, Value x, Value keys) {
  const int64_t count = keys.dim(0);
  if (count == 0) return Fill(n, kI64, 0, {x.Shape()});
  const Value order = n.Constant(kI64, IsFloat(keys.dtype()) ? SortedOrder(keys.KnownFloats())
                                                             : SortedOrder(keys.KnownInts()));
  const Value sorted = Gather(n, keys, order);
  // A binary search for the last key that is not greater.
  Value found = n.Constant(kI64, 0);
  for (uint64_t step = std::bit_floor<uint64_t>(count - 1); step != 0; step /= 2) {
    const Value next = Min(found + step, count - 1);
    found = Where(Gather(n, sorted, next) <= x, next, found);
  }
  return Where(Equal(Gather(n, sorted, found), x), Gather(n, order, found), count);
}

}  // namespace weft::onnx
