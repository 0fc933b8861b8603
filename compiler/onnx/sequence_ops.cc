// The ops of sequences and optionals.
#include "weft/compiler/onnx/branches.h"
#include "weft/compiler/onnx/driver.h"
#include "weft/compiler/onnx/errors.h"
#include "weft/compiler/onnx/loops.h"
#include "weft/compiler/onnx/sequences.h"

namespace weft::onnx {
namespace {

Value Empty(const Node& n) { return NewList(n.data().writer, {}); }

// Parts of `size`, of which the last may be shorter.
Value SplitEvenly(Node& n, Value x, int64_t axis, Value size) {
  size = n.Emit(kAssert, {size, size > 0}, {{"message", "the size of a part must be positive"}});
  const Value extent = x.Extent(axis);
  const Value count = (extent / size) + (extent % size > 0).Cast(WEFT_DTYPE_I64);
  return Repeat(count, {Empty(n)},
                [&](Value pass, const Values& parts) {
                  const Value part = n.Emit(
                      kSlice, {x},
                      {{"axes", axis}, {"starts", pass * size}, {"ends", (pass + 1) * size}});
                  return Values{Insert(parts[0], part)};
                })
      .front();
}

Value SplitBySizes(Node& n, Value x, int64_t axis, Value sizes) {
  const Value total = n.Emit(kReduceSum, {sizes}, {{"keep_dims", false}});
  x = n.Emit(kAssert, {x, Equal(total, x.Extent(axis)) & (sizes >= 0)},
             {{"message", "the sizes of the parts must add up to the axis's extent"}});
  const Values initial = {Empty(n), n.Constant(WEFT_DTYPE_I64, 0)};
  return Repeat(sizes.Extent(0), initial,
                [&](Value pass, const Values& carried) {
                  const Value end = carried[1] + n.Emit(kGather, {sizes, pass});
                  const Value part =
                      n.Emit(kSlice, {x}, {{"axes", axis}, {"starts", carried[1]}, {"ends", end}});
                  return Values{Insert(carried[0], part), end};
                })
      .front();
}

Values SplitToSequence(Node& n) {
  const Value x = n.input(0);
  const int64_t axis = x.Axis(n.Int("axis"));
  if (const Value split = n.input(1)) {
    if (split.rank() > 1) Invalid("its 'split' must be a number or a list");
    return {
        (split.rank() == 0 ? SplitEvenly : SplitBySizes)(n, x, axis, split.Cast(WEFT_DTYPE_I64))};
  }
  const bool keeps_axis = n.Int("keepdims") != 0;
  return Repeat(x.Extent(axis), {Empty(n)}, [&](Value pass, const Values& parts) {
    const Value index = keeps_axis ? n.List({pass}) : pass;
    return Values{Insert(parts[0], n.Emit(kGather, {x, index}, {{"axis", axis}}))};
  });
}

Values SequenceMap(Node& n) {
  mlir::Block& body = Subgraph(n, "body", n.inputs().size(), n.output_count());
  Value length = Length(n.input(0));
  for (const Value other : llvm::drop_begin(n.inputs())) {
    if (!IsSequence(other)) continue;
    length = n.Emit(kAssert, {length, Equal(length, Length(other))},
                    {{"message", "the sequences differ in length"}});
  }
  return Repeat(length, Values(n.output_count(), Empty(n)), [&](Value pass, Values sequences) {
    Values arguments = n.inputs();
    for (Value& argument : arguments) {
      if (IsSequence(argument)) argument = At(argument, pass);
    }
    for (const auto [sequence, result] :
         llvm::zip(sequences, n.data().driver.Lower(body, arguments))) {
      sequence = ForEachCase({sequence, result}, Merging::kAll, [](const Values& pair) {
                   return Values{Insert(pair[0], pair[1])};
                 }).front();
    }
    return sequences;
  });
}

bool HasElement(const Node& n) { return n.input(0) && KindOf(n.input(0)) != Kind::kNone; }

}  // namespace

void AddSequenceLowerings(Lowerings& lowerings) {
  const auto add = [&](std::string_view op_type, Value (*lower)(Node&)) {
    lowerings.Add(op_type, [lower](Node& n) { return Values{lower(n)}; });
  };
  add("SequenceEmpty", [](Node& n) { return Empty(n); });
  add("SequenceConstruct", [](Node& n) { return NewList(n.data().writer, n.inputs()); });
  add("SequenceLength", [](Node& n) { return Length(n.input(0)); });
  add("SequenceAt", [](Node& n) { return At(n.input(0), n.input(1)); });
  add("SequenceInsert", [](Node& n) { return Insert(n.input(0), n.input(1), n.input(2)); });
  add("SequenceErase", [](Node& n) { return Erase(n.input(0), n.input(1)); });
  add("ConcatFromSequence",
      [](Node& n) { return Concat(n.input(0), n.Int("axis"), n.Int("new_axis") != 0); });
  lowerings.Add("SplitToSequence", SplitToSequence);
  lowerings.Add("SequenceMap", SequenceMap);

  add("Optional",
      [](Node& n) { return n.input(0) ? n.input(0) : n.data().writer.New({.kind = Kind::kNone}); });
  add("OptionalHasElement", [](Node& n) { return n.Constant(WEFT_DTYPE_I1, HasElement(n)); });
  add("OptionalGetElement", [](Node& n) {
    if (!HasElement(n)) Invalid("the optional has no value");
    return n.input(0);
  });
}

}  // namespace weft::onnx
