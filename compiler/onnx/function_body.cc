#include "weft/compiler/onnx/function_body.h"

#include <string>
#include <vector>

#include "weft/compiler/onnx/driver.h"
#include "weft/compiler/onnx/errors.h"
#include "weft/compiler/onnx/graph_reader.h"
#include "weft/compiler/onnx/library.h"

namespace weft::onnx {
namespace {

decltype(model::Attribute::value) ValueOf(const Node& node, mlir::NamedAttribute named) {
  const std::string_view name = named.getName().getValue();
  const mlir::Attribute attribute = named.getValue();
  if (llvm::isa<mlir::IntegerAttr>(attribute)) return node.Int(name);
  if (llvm::isa<mlir::FloatAttr>(attribute)) return static_cast<float>(node.Float(name));
  if (llvm::isa<mlir::StringAttr>(attribute)) return node.String(name);
  if (llvm::isa<mlir::DenseI64ArrayAttr>(attribute)) return node.Ints(name);
  if (llvm::isa<mlir::ArrayAttr>(attribute)) return node.Strings(name);
  if (const auto floats = llvm::dyn_cast<mlir::DenseF32ArrayAttr>(attribute))
    return floats.asArrayRef().vec();
  const std::optional<Tensor> tensor = ToTensor(attribute);
  if (!tensor) return {};
  return model::Data{.data_type = model::DataTypeOf(tensor->dtype()),
                     .dims = {tensor->shape().extents().begin(), tensor->shape().extents().end()},
                     .bytes = std::make_shared<std::string>(std::string_view(
                         static_cast<const char*>(tensor->data()), tensor->byte_size()))};
}

// With the schema's defaults, which the body may refer to.
model::Node CallOf(const Node& node) {
  const NodeOp op = node.data().op;
  model::Node call = {.domain = std::string(op.id().domain),
                      .op_type = std::string(node.op_type())};
  for (const Value input : node.inputs())
    call.inputs.push_back(input ? absl::StrCat("in", call.inputs.size()) : "");
  for (size_t i = 0; i < node.output_count(); ++i)
    call.outputs.push_back(i == 0 || node.Wants(i) ? absl::StrCat("out", i) : "");
  for (const mlir::NamedAttribute attribute : op.attributes())
    call.attributes.push_back({attribute.getName().str(), ValueOf(node, attribute)});
  if (op.schema() == nullptr) return call;
  for (const model::Attribute& attribute : op.schema()->attributes) {
    if (!node.Has(attribute.name) && attribute.value.index() != 0)
      call.attributes.push_back(attribute);
  }
  return call;
}

model::Type TypeOf(Value value) {
  if (!value) return {};
  model::Type type = {model::DataTypeOf(value.dtype()), std::vector<model::Dimension>()};
  for (const int64_t extent : value.dims()) type.shape->push_back({extent});
  return type;
}

}  // namespace

std::unique_ptr<mlir::Block> ReadFunctionBody(const Node& node) {
  const model::Node call = CallOf(node);
  const mlir::Location location = node.data().op->getLoc();
  auto block = std::make_unique<mlir::Block>();
  std::vector<model::Type> types;
  for (const Value input : node.inputs()) {
    types.push_back(TypeOf(input));
    block->addArgument(ValueType(location.getContext()), location);
  }
  const model::Function function = *Library::Get().FunctionBody(call, node.opset(), types);

  mlir::OpBuilder builder(location.getContext());
  builder.setInsertionPointToEnd(block.get());
  const model::Opsets opsets = {{call.domain, node.opset()}};
  GraphReader::Values outputs =
      GraphReader(builder, TensorReader()).Inline(function, call, block->getArguments(), {&opsets});
  for (const auto [i, output] : llvm::enumerate(outputs)) {
    if (!node.Wants(i)) output = CreateAbsent(builder);
  }
  builder.create(mlir::OperationState(location, kYieldOp, outputs, {}));
  return block;
}

}  // namespace weft::onnx
