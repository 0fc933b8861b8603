#include "weft/compiler/onnx/reader.h"

#include <set>
#include <string_view>
#include <vector>

#include "llvm/ADT/StringSet.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "weft/compiler/onnx/dialect.h"
#include "weft/compiler/onnx/errors.h"
#include "weft/compiler/onnx/graph_reader.h"
#include "weft/compiler/onnx/value.h"
#include "weft/host_context/nearest_name.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::onnx {
namespace {

using mlir::func::FuncOp;
using Names = std::set<std::string_view>;

void CheckAmong(std::string_view name, const Names& names, std::string_view what) {
  if (names.contains(name)) return;
  Invalid("the model has no ", what, " '", name, "'",
          SuggestNearest(name, std::vector(names.begin(), names.end())));
}

// The inputs that become arguments, with the options' dimensions fixed.
std::vector<model::ValueInfo> Arguments(const model::Graph& graph, const ImportOptions& options) {
  Names initialized;
  for (const model::Data& data : graph.initializers) initialized.insert(data.name);
  Names given(options.given_inputs.begin(), options.given_inputs.end());
  given.insert(options.overrides.begin(), options.overrides.end());

  Names overridable;
  Names symbols;
  std::vector<model::ValueInfo> arguments;
  for (const model::ValueInfo& input : graph.inputs) {
    if (initialized.contains(input.name)) {
      overridable.insert(input.name);
      if (!given.contains(input.name)) continue;
    }
    auto& shape = arguments.emplace_back(input).type.shape;
    if (!shape && !input.type.is_sequence && options.rank_of) {
      if (const std::optional<size_t> rank = options.rank_of(input.name)) shape.emplace(*rank);
      continue;
    }
    for (size_t axis = 0; shape && axis < shape->size(); ++axis) {
      const std::string& symbol = (*input.type.shape)[axis].symbol;
      if (symbol.empty()) continue;
      symbols.insert(symbol);
      if (options.dims.contains(symbol)) (*shape)[axis].extent = options.dims.at(symbol);
    }
  }
  for (const std::string& name : options.overrides)
    CheckAmong(name, overridable, "input with an initializer called");
  for (const auto& [symbol, extent] : options.dims) {
    CheckAmong(symbol, symbols, "symbolic dimension");
    if (extent < 0) Invalid("the dimension '", symbol, "' cannot be ", extent);
  }
  return arguments;
}

// Why weft cannot take an input of this type. Empty if it can.
std::string Refusal(const model::Type& type) try {
  if (type.data_type == 0) return "it must be a tensor, a sequence of them or an optional";
  ElementType(type.data_type);
  return type.shape || type.is_sequence ? ""
                                        : "it has no shape, and weft needs its rank; declare one, "
                                          "or give the input to 'weft run'";
} catch (const StatusError& error) {
  return error.what();
}

}  // namespace

mlir::OwningOpRef<mlir::ModuleOp> ReadModule(const model::Model& model, const Source& source,
                                             const ImportOptions& options,
                                             mlir::MLIRContext& context) {
  context.getOrLoadDialect<mlir::func::FuncDialect>();
  ValueType(&context);  // Loads the dialect.
  mlir::OpBuilder builder(&context);
  const mlir::Location location = mlir::FileLineColLoc::get(&context, source.name, 0, 0);
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(location);
  builder.setInsertionPointToEnd(module->getBody());

  const std::vector<model::ValueInfo> arguments = Arguments(model.graph, options);
  std::vector<mlir::Type> types;
  std::vector<mlir::DictionaryAttr> labels;
  for (const model::ValueInfo& argument : arguments) {
    types.push_back(ToMlirType(argument.type, &context));
    mlir::NamedAttrList label;
    label.set(dialects::kNameAttribute, builder.getStringAttr(argument.name));
    if (const std::string reason = Refusal(argument.type); !reason.empty())
      label.set(kReasonAttribute, builder.getStringAttr(reason));
    labels.push_back(label.getDictionary(&context));
  }
  auto main = builder.create<FuncOp>(location, "main", builder.getFunctionType(types, {}));
  main.setAllArgAttrs(labels);
  builder.setInsertionPointToEnd(main.addEntryBlock());
  Scope scope = {&model.opsets};
  for (const auto [argument, value] : llvm::zip(arguments, main.getArguments()))
    scope.Define(argument.name, value);
  GraphReader(builder, TensorReader(source), model.functions).Read(model.graph, scope);

  llvm::StringSet<> seen;
  std::vector<llvm::StringRef> names;
  std::vector<mlir::Value> outputs;
  const auto add_output = [&](const std::string& name) {
    if (!seen.insert(name).second) return;
    names.emplace_back(name);
    outputs.push_back(scope.Find(name));
    if (outputs.back()) return;
    Names all;
    for (const auto& entry : scope.values) all.insert(entry.first);
    CheckAmong(name, all, "tensor");
  };
  for (const model::ValueInfo& output : model.graph.outputs) add_output(output.name);
  llvm::for_each(options.extra_outputs, add_output);
  if (outputs.empty()) Invalid("the model has no outputs");
  builder.create(
      mlir::OperationState(location, kYieldOp, outputs, {},
                           builder.getNamedAttr(kNamesAttribute, builder.getStrArrayAttr(names))));
  return module;
}

mlir::Block& MainGraph(mlir::ModuleOp module) {
  return module.getBody()->front().getRegion(0).front();
}

}  // namespace weft::onnx
