// If, Loop and Scan.
#include <algorithm>
#include <numeric>
#include <vector>

#include "mlir/IR/BuiltinTypes.h"
#include "weft/compiler/onnx/branches.h"
#include "weft/compiler/onnx/driver.h"
#include "weft/compiler/onnx/errors.h"
#include "weft/compiler/onnx/graph_reader.h"
#include "weft/compiler/onnx/loops.h"
#include "weft/compiler/onnx/tensor_data.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::onnx {
namespace {

using Ints = std::vector<int64_t>;

Values From(const Values& values, size_t first, size_t count = SIZE_MAX) {
  return llvm::ArrayRef(values).drop_front(std::min(first, values.size())).take_front(count).vec();
}

Value Flag(Value condition) {
  if (condition && condition.dtype() != WEFT_DTYPE_I1)
    Invalid("its condition must be of bool, but is ", condition.type().ToString());
  return condition;
}

Values If(Node& n) {
  mlir::Block& if_true = Subgraph(n, "then_branch", 0, n.output_count());
  mlir::Block& if_false = Subgraph(n, "else_branch", 0, n.output_count());
  return Branch(Flag(n.input(0)), Merging::kAll, [&](bool outcome) {
    Values results = n.data().driver.Lower(outcome ? if_true : if_false, {});
    for (size_t i = 0; i < results.size(); ++i) {
      if (!n.Wants(i)) results[i] = {};
    }
    return results;
  });
}

// Exporters declare the pass and the condition with rank 0 or with rank 1.
Value AsDeclared(Node& n, Value scalar, mlir::Value argument) {
  const auto type = llvm::dyn_cast<mlir::RankedTensorType>(argument.getType());
  return type && type.getRank() == 1 ? n.Emit(kReshape, {scalar}, {{"shape", 1}}) : scalar;
}

// WriteLoop for a subgraph, whose last outputs are its rows. If that is invalid, as it may be for
// tensors that are empty, it fails only if there is a pass.
Values LoopOver(Node& n, mlir::Block& body, Value count, Value condition, const Values& carried,
                Node::LoopBody each_pass) {
  const auto types = body.back().getAttrOfType<mlir::ArrayAttr>(kDeclaredAttribute).getValue();
  std::vector<Result<TensorType>> rows;
  std::vector<Dims> extents;  // None for a row whose shape is not declared.
  for (const mlir::Attribute type : types.take_back(n.output_count() - carried.size())) {
    const auto& row =
        rows.emplace_back(dialects::ToTensorType(llvm::cast<mlir::TypeAttr>(type).getValue()));
    extents.push_back(row.ok() ? row->dims : Dims());
  }
  Writer& writer = n.data().writer;
  try {
    return WriteLoop(writer, count, condition, carried, each_pass, extents);
  } catch (const StatusError& error) {
    const auto can_stack = [](const Result<TensorType>& row) {
      return row.ok() && row->rank() < WEFT_MAX_RANK;
    };
    if (error.status().code() != StatusCode::kInvalidArgument ||
        !std::ranges::all_of(rows, can_stack))
      throw;
    Value runs = count ? count > 0 : condition;
    if (count && condition) runs = runs & condition;
    return Branch(runs, Merging::kAll, [&](bool has_pass) {
      if (has_pass) throw StatusError(error.status());
      Values results = carried;
      for (Result<TensorType>& row : rows) {
        row->dims.insert(row->dims.begin(), 0);
        std::ranges::replace(row->dims, kDynamic, 0);
        results.push_back(writer.Constant(CopyOf(*row, nullptr)));
      }
      return results;
    });
  }
}

Values Loop(Node& n) {
  const Value count = n.input(0);
  const Value condition = Flag(n.input(1));
  if (!count && !condition)
    Invalid("it has neither a trip count nor a condition, so it never ends");
  const Values initial = From(n.inputs(), 2);
  if (n.output_count() < initial.size())
    Invalid("it carries ", initial.size(), " values, but has ", n.output_count(), " outputs");
  mlir::Block& body = Subgraph(n, "body", initial.size() + 2, n.output_count() + 1);
  const auto each_pass = [&](Value pass, Values arguments) {
    arguments.insert(arguments.begin(),
                     {AsDeclared(n, pass, body.getArgument(0)),
                      AsDeclared(n, n.Constant(WEFT_DTYPE_I1, 1), body.getArgument(1))});
    // A loop that is given no condition ignores its body's.
    return From(n.data().driver.Lower(body, arguments), condition ? 0 : 1);
  };
  return LoopOver(n, body, count, condition, initial, each_pass);
}

// An attribute with a number for each scanned input or output, which by default is 0.
Ints PerTensor(const Node& n, std::string_view name, size_t count) {
  if (!n.Has(name)) return Ints(count);
  Ints list = n.Ints(name);
  if (list.size() != count)
    Invalid("its '", name, "' must have ", count, " numbers, but has ", list.size());
  return list;
}

size_t StateCount(const Node& n, size_t input_count) {
  const int64_t scanned = n.Int("num_scan_inputs");
  if (scanned < 1 || std::cmp_greater(scanned, input_count) ||
      input_count - scanned > n.output_count())
    Invalid("its 'num_scan_inputs' of ", scanned, " does not suit its inputs and outputs");
  return input_count - scanned;
}

// Gives the last states, and then the stacks along their first axis.
Values ScanOver(Node& n, const Values& inputs, const Ints& axes, const Ints& directions) {
  const Values states = From(inputs, 0, inputs.size() - axes.size());
  const Values scanned = From(inputs, states.size());
  mlir::Block& body = Subgraph(n, "body", inputs.size(), n.output_count());
  Value length = scanned[0].Extent(axes[0]);
  for (size_t i = 1; i < scanned.size(); ++i) {
    length = n.Emit(kAssert, {length, Equal(length, scanned[i].Extent(axes[i]))},
                    {{"message", "the scanned inputs differ in length"}});
  }
  const auto each_pass = [&](Value pass, Values arguments) {
    for (const auto [input, axis, direction] : llvm::zip(scanned, axes, directions))
      arguments.push_back(
          n.Emit(kGather, {input, direction != 0 ? -1 - pass : pass}, {{"axis", axis}}));
    return n.data().driver.Lower(body, arguments);
  };
  return LoopOver(n, body, length, {}, states, each_pass);
}

Values Scan(Node& n) {
  const size_t states = StateCount(n, n.inputs().size());
  const size_t scanned = n.inputs().size() - states;
  const size_t stacks = n.output_count() - states;
  Values results = ScanOver(n, n.inputs(), PerTensor(n, "scan_input_axes", scanned),
                            PerTensor(n, "scan_input_directions", scanned));
  for (const auto [stack, axis, direction] :
       llvm::zip(llvm::drop_begin(results, states), PerTensor(n, "scan_output_axes", stacks),
                 PerTensor(n, "scan_output_directions", stacks))) {
    if (direction != 0)
      stack = n.Emit(kSlice, {stack}, {{"starts", -1}, {"ends", -INT64_MAX}, {"steps", -1}});
    if (stack.Axis(axis) == 0) continue;
    Ints permutation(stack.rank() - 1);
    std::iota(permutation.begin(), permutation.end(), 1);
    permutation.insert(permutation.begin() + stack.Axis(axis), 0);
    stack = n.Emit(kTranspose, {stack}, {{"permutation", permutation}});
  }
  return results;
}

// At opset 8 every tensor has a batch axis, and each item may have its own length.
Values ScanBatches(Node& n) {
  const Values inputs = From(n.inputs(), 1);
  const size_t states = StateCount(n, inputs.size());
  const Ints directions = PerTensor(n, "directions", inputs.size() - states);
  return n.Loop(inputs.back().Extent(0), {}, [&](Value item, const Values& /*carried*/) {
    const Value length = n.input(0) ? n.Emit(kGather, {n.input(0), item}) : Value();
    Values parts;
    for (const Value input : inputs) {
      Value& part = parts.emplace_back(n.Emit(kGather, {input, item}));
      if (length && parts.size() > states)
        part = n.Emit(kSlice, {part}, {{"starts", 0}, {"ends", length}});
    }
    Values results = ScanOver(n, parts, Ints(directions.size()), directions);
    for (Value& stack : llvm::drop_begin(results, length ? states : results.size())) {
      const Value missing = inputs.back().Extent(1) - stack.Extent(0);
      stack = n.Emit(kPad, {stack}, {{"axes", 0}, {"pads", {0, missing}}});
    }
    return results;
  });
}

}  // namespace

void AddControlLowerings(Lowerings& lowerings) {
  lowerings.Add("Identity", [](Node& n) { return n.inputs(); });
  lowerings.Add("If", If);
  lowerings.Add("Loop", Loop);
  lowerings.Add("Scan", ScanBatches);
  lowerings.Add("Scan", Scan, 9);
}

}  // namespace weft::onnx
