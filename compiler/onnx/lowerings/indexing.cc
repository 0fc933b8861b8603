// Ops that read or write elements by index, or that select some.
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"

namespace weft::onnx {
namespace {

Values GatherOp(Node& n) { return {Gather(n, n.input(0), n.input(1), n.Int("axis"))}; }

Values GatherElements(Node& n) {
  return {n.Emit(kGatherElements, n.inputs(), {{"axis", n.Int("axis")}})};
}

Values GatherNd(Node& n) {
  return {n.Emit(kGatherNd, n.inputs(), {{"batch_dims", n.Int("batch_dims", 0)}})};
}

Values ScatterElements(Node& n) {
  return {n.Emit(kScatterElements, n.inputs(),
                 {{"axis", n.Int("axis")}, {"reduction", n.String("reduction", "none")}})};
}

Values ScatterNd(Node& n) {
  Value indices = n.input(1);
  if (indices.dim(-1) == kDynamic) {  // The three ranks tell what it must be.
    const int64_t last = indices.rank() - 1;
    const int64_t depth = std::max<int64_t>(last + n.input(0).rank() - n.input(2).rank(), 0);
    indices = Reshape(n, indices, Join({Extents(indices, 0, last), {depth}}));
  }
  return {n.Emit(kScatterNd, {n.input(0), indices, n.input(2)},
                 {{"reduction", n.String("reduction", "none")}})};
}

Values TensorScatter(Node& n) {
  const Value cache = n.input(0);
  const int64_t rank = cache.rank();
  const int64_t axis = cache.Axis(n.Int("axis"));
  if (axis == 0) Refuse("'axis' must not be the batch axis");
  Operands extents = Extents(cache, 0, rank);
  extents[axis] = n.input(1).Extent(axis);
  const Value update = CheckShape(n, n.input(1), extents, "update");

  Value places = Along(n, Iota(n, extents[axis]), axis, rank);
  if (const Value starts = n.input(2))
    places = places + Along(n, CheckShape(n, starts, {extents[0]}, "write_indices"), 0, rank);
  places = Choice(n, "mode", {"linear", "circular"}) == "circular"
               ? places % cache.Extent(axis)
               : Check(n, places, places >= 0, "'write_indices' must not be negative");
  return {n.Emit(kScatterElements, {cache, n.Emit(kBroadcastLike, {places, update}), update},
                 {{"axis", axis}})};
}

Values OneHot(Node& n) {
  Value indices = Unsqueeze(n, n.input(0).Cast(kI64), {n.Int("axis")});
  const Value depth = AsScalar(n, n.input(1)).Cast(kI64);
  const Value values = CheckShape(n, n.input(2), {2}, "values");
  if (n.opset() >= 11) indices = Where(indices < 0, indices + depth, indices);
  const Value classes = Along(n, Iota(n, depth), indices.Axis(n.Int("axis")), indices.rank());
  return {Where(Equal(indices, classes), Gather(n, values, 1), Gather(n, values, 0))};
}

// Merges the first two axes, and gathers rows of that.
Values ReverseSequence(Node& n) {
  const Value x = n.input(0);
  const int64_t time_axis = n.Int("time_axis");
  if ((time_axis != 0 && time_axis != 1) || n.Int("batch_axis") != 1 - time_axis)
    Refuse("of 'time_axis' and 'batch_axis', one must be 0 and the other 1");
  const int64_t batch_axis = 1 - time_axis;
  Value lengths = CheckShape(n, n.input(1), {x.Extent(batch_axis)}, "sequence_lens");
  lengths = Check(n, lengths, (lengths >= 0) & (lengths <= x.Extent(time_axis)),
                  "'sequence_lens' holds a length that is out of range");
  lengths = Along(n, lengths, batch_axis, 2);

  const Value time = Along(n, Iota(n, x.Extent(time_axis)), time_axis, 2);
  const Value batch = Along(n, Iota(n, x.Extent(batch_axis)), batch_axis, 2);
  const Value source = Where(time < lengths, lengths - 1 - time, time);
  const Value rows = Reshape(n, x, Join({{ElementCount(n, x, 0, 2)}, Extents(x, 2, x.rank())}));
  return {Gather(n, rows,
                 time_axis == 0 ? source * x.Extent(1) + batch : batch * x.Extent(1) + source)};
}

Value Coordinates(const Node& n, Value x) {
  const Value is_set = x.Cast(kBool);
  const Value count = Reduce(n, kReduceSum, is_set.Cast(kI64), Axes(0, x.rank()), false);
  return n.Emit(kNonzero, {is_set}, {{"count", count}});
}

Values NonZero(Node& n) { return {Coordinates(n, n.input(0))}; }

// The input and the axis of an op that flattens its input if it is given no axis.
std::pair<Value, int64_t> InputAndAxis(const Node& n) {
  return {n.Has("axis") ? n.input(0) : AsVector(n, n.input(0)), n.Int("axis", 0)};
}

Values Compress(Node& n) {
  CheckRank(n.input(1), 1, "condition");
  const auto [x, axis] = InputAndAxis(n);
  return {Gather(n, x, Squeeze(n, Coordinates(n, n.input(1)), {0}), axis)};
}

Values Unique(Node& n) {
  const auto [x, axis] = InputAndAxis(n);
  const Values found = n.EmitAll(kUnique, {x}, {{"axis", axis}, {"sorted", n.Int("sorted")}});
  const Value count = found[3];
  const Value firsts = Slice(n, found[0], 0, 0, count);
  return {Gather(n, x, firsts, axis), firsts, found[1], Slice(n, found[2], 0, 0, count)};
}

Values NonMaxSuppression(Node& n) {
  const auto setting = [&](size_t index) { return AsScalar(n, UnlessEmpty(n.input(index))); };
  const Values found = n.EmitAll(kNonMaxSuppression, {n.input(0), n.input(1)},
                                 {{"center_point_box", n.Int("center_point_box")},
                                  {"limit", setting(2) ? Max(setting(2), 0) : n.Constant(kI64, 0)},
                                  {"iou_threshold", setting(3)},
                                  {"score_threshold", setting(4)}});
  return {Slice(n, found[0], 0, 0, found[1])};
}

Values TopK(Node& n) {
  return n.EmitAll(kTopK, {n.input(0)},
                   {{"k", AsScalar(n, n.InputOrAttribute(1, "k"))},
                    {"axis", n.Int("axis")},
                    {"largest", n.Int("largest", 1)}});
}

}  // namespace

void AddIndexing(Lowerings& lowerings) {
  lowerings.Add("Compress", Compress);
  lowerings.Add("Gather", GatherOp);
  lowerings.Add("GatherElements", GatherElements);
  lowerings.Add("GatherND", GatherNd);
  lowerings.Add("NonMaxSuppression", NonMaxSuppression);
  lowerings.Add("NonZero", NonZero);
  lowerings.Add("OneHot", OneHot);
  lowerings.Add("ReverseSequence", ReverseSequence);
  lowerings.Add("Scatter", ScatterElements);
  lowerings.Add("ScatterElements", ScatterElements);
  lowerings.Add("ScatterND", ScatterNd);
  lowerings.Add("TensorScatter", TensorScatter);
  lowerings.Add("TopK", TopK);
  lowerings.Add("Unique", Unique);
}

}  // namespace weft::onnx
