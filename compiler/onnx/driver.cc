#include "weft/compiler/onnx/driver.h"

#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "llvm/Support/SaveAndRestore.h"
#include "weft/compiler/onnx/branches.h"
#include "weft/compiler/onnx/errors.h"
#include "weft/compiler/onnx/function_body.h"
#include "weft/compiler/onnx/graph_reader.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::onnx {
namespace {

const Lowering* FindLowering(NodeOp op) {
  static const Lowerings* const all = [] {
    auto* lowerings = new Lowerings;
    AddOpLowerings(*lowerings);
    AddControlLowerings(*lowerings);
    AddSequenceLowerings(*lowerings);
    return lowerings;
  }();
  const auto [domain, op_type, opset] = op.id();
  return all->Find(domain, op_type, opset);
}

bool CanLower(NodeOp op) {
  return FindLowering(op) != nullptr || (op.schema() != nullptr && op.schema()->has_function_body);
}

}  // namespace

void Lowerings::Add(std::string_view domain, std::string_view op_type, Lowering lowering,
                    int since) {
  table_[{std::string(domain), std::string(op_type)}][since] = std::move(lowering);
}

const Lowering* Lowerings::Find(std::string_view domain, std::string_view op_type,
                                int opset) const {
  const auto versions = table_.find({std::string(domain), std::string(op_type)});
  if (versions == table_.end()) return nullptr;
  const auto after = versions->second.upper_bound(opset);
  return after == versions->second.begin() ? nullptr : &std::prev(after)->second;
}

bool Driver::IsNeeded(mlir::Operation& op) const {
  return llvm::any_of(op.getResults(), [&](mlir::Value result) { return IsNeeded(result); });
}

void Driver::MarkNeeded(mlir::Block& block) {
  for (mlir::Operation& op : llvm::reverse(block)) {
    if (&op != &block.back() && !IsNeeded(op)) continue;
    needed_.insert_range(op.getOperands());
    for (mlir::Region& region : op.getRegions()) MarkNeeded(region.front());
  }
}

void Driver::Prepare(mlir::Block& graph) {
  MarkNeeded(graph);
  std::map<std::string, size_t> missing;
  graph.walk([&](mlir::Operation* each) {
    const NodeOp op(each);
    if (!op || !IsNeeded(*each)) return;
    lowerings_left_ += kLoweringsPerNode;
    if (CanLower(op)) return;
    ++missing[absl::StrCat(op.id().name(), " (opset ", op.id().opset)];
  });
  if (missing.empty()) return;
  const auto append = [](std::string* text, const auto& entry) {
    absl::StrAppend(text, entry.first, ", ", entry.second,
                    entry.second == 1 ? " node)" : " nodes)");
  };
  Unsupported("the model has ", missing.size(), missing.size() == 1 ? " op" : " ops",
              " that weft does not support: ", absl::StrJoin(missing, ", ", append));
}

Values Driver::Lower(mlir::Block& block, const Values& arguments) {
  for (const auto [argument, value] : llvm::zip(block.getArguments(), arguments))
    lowered_[argument] = value;
  for (mlir::Operation& op : llvm::drop_end(block)) {
    if (!IsNeeded(op)) continue;
    const Values results = About(Subject(&op), [&] { return LowerOp(op); });
    for (const auto [result, value] : llvm::zip(op.getResults(), results)) lowered_[result] = value;
  }
  Values outputs;
  for (const mlir::Value output : block.back().getOperands())
    outputs.push_back(lowered_.lookup(output));
  return outputs;
}

Values Driver::LowerOp(mlir::Operation& op) {
  if (dialects::IsOp(&op, kAbsentOp)) return {Value()};
  if (dialects::IsOp(&op, kRefusedOp))
    Unsupported(std::string_view(op.getAttrOfType<mlir::StringAttr>(kReasonAttribute).getValue()));
  if (const mlir::TypedAttr constant = ConstantOf(op.getResult(0)))
    return {writer_.Constant(*ToTensor(constant), constant)};

  // The nodes of a function body mean nothing to the model's author.
  const llvm::SaveAndRestore located(writer_.location,
                                     function_depth_ == 0 ? op.getLoc() : writer_.location);
  Values inputs;
  for (const mlir::Value input : op.getOperands()) inputs.push_back(lowered_.lookup(input));
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  const size_t mark = writer_.mark();
  Values results = ForEachCase(inputs, Merging::kKeepingShapes,
                               [&](const Values& given) { return LowerNode(NodeOp(&op), given); });
  writer_.DropConstantsSince(mark, results);
  return results;
}

Values Driver::LowerNode(NodeOp op, const Values& inputs) {
  if (function_depth_ == 0 && lowerings_left_-- == 0) {
    PastLimit(
        "the model has too many nested loops whose shapes change, or too many branches whose "
        "ranks differ");
  }
  NodeData data = {*this, writer_, op, inputs};
  Node node(data);
  const Lowering* lowering = FindLowering(op);
  Values results = lowering != nullptr ? (*lowering)(node) : ExpandFunctionBody(node);
  results.resize(op->getNumResults());
  for (size_t i = 0; i < results.size(); ++i) {
    if (!node.Wants(i)) results[i] = {};
    if (node.Wants(i) && !results[i]) Invalid("it gives nothing for its output #", i);
  }
  return results;
}

Values Driver::ExpandFunctionBody(const Node& node) {
  if (function_depth_ == kMaxGraphDepth) PastLimit("its function bodies nest without end");
  mlir::Block& body = *function_bodies_.emplace_back(ReadFunctionBody(node));
  MarkNeeded(body);
  const llvm::SaveAndRestore deeper(function_depth_, function_depth_ + 1);
  return About("in its function body", [&] { return Lower(body, node.inputs()); });
}

mlir::Block& Subgraph(const Node& node, std::string_view name, size_t input_count,
                      size_t output_count) {
  const NodeOp op = node.data().op;
  const auto number = llvm::dyn_cast_if_present<mlir::IntegerAttr>(op.attribute(name));
  if (!number || !number.getType().isIndex()) Invalid("it needs the graph '", name, "'");
  mlir::Block& block = op->getRegion(number.getInt()).front();
  if (block.getNumArguments() != input_count)
    Invalid("its '", name, "' must have ", input_count, " inputs, but has ",
            block.getNumArguments());
  if (block.back().getNumOperands() != output_count)
    Invalid("its '", name, "' must have ", output_count, " outputs, but has ",
            block.back().getNumOperands());
  return block;
}

}  // namespace weft::onnx
