#include "weft/compiler/onnx/dialect.h"

#include <string>
#include <vector>

#include "llvm/ADT/DenseSet.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Dialect.h"
#include "weft/compiler/locations.h"
#include "weft/compiler/onnx/library.h"
#include "weft/compiler/onnx/tensor_data.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::onnx {
namespace {

// Up to this size a tensor is copied into its attribute, so equal ones are the same attribute.
constexpr size_t kMostCopiedBytes = 1024;

class OnnxDialect : public mlir::Dialect {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OnnxDialect)

  explicit OnnxDialect(mlir::MLIRContext* context)
      : Dialect(getDialectNamespace(), context, mlir::TypeID::get<OnnxDialect>()) {
    allowUnknownOperations();
    allowUnknownTypes();
  }

  // NOLINTNEXTLINE(readability-identifier-naming): MLIR calls it.
  static constexpr llvm::StringLiteral getDialectNamespace() { return "onnx"; }
  static OnnxDialect& Of(mlir::MLIRContext* context) {
    return *context->getOrLoadDialect<OnnxDialect>();
  }

  // What the resources point into.
  llvm::DenseMap<mlir::Attribute, Tensor> tensors;
  size_t resources_made = 0;
};

llvm::ArrayRef<char> BytesOf(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.byte_size()};
}

Tensor Unpack(mlir::DenseIntOrFPElementsAttr dense) {
  const tensor::TensorType type = *dialects::ToTensorType(dense.getType());
  std::string bytes;
  if (type.dtype == WEFT_DTYPE_I1) {
    for (const bool bit : dense.getValues<bool>()) bytes += static_cast<char>(bit);
  }
  // A splat has one element.
  while (bytes.size() < type.bytes())
    bytes.append(dense.getRawData().data(), dense.getRawData().size());
  return CopyOf(type, bytes.data());
}

mlir::Attribute ToPlain(const auto& /*other*/, mlir::Builder& /*builder*/) { return nullptr; }
mlir::Attribute ToPlain(int64_t value, mlir::Builder& builder) {
  return builder.getI64IntegerAttr(value);
}
mlir::Attribute ToPlain(float value, mlir::Builder& builder) {
  return builder.getF32FloatAttr(value);
}
mlir::Attribute ToPlain(const std::string& text, mlir::Builder& builder) {
  return builder.getStringAttr(text);
}
mlir::Attribute ToPlain(const std::vector<int64_t>& list, mlir::Builder& builder) {
  return builder.getDenseI64ArrayAttr(list);
}
mlir::Attribute ToPlain(const std::vector<float>& list, mlir::Builder& builder) {
  return builder.getDenseF32ArrayAttr(list);
}
mlir::Attribute ToPlain(const std::vector<std::string>& list, mlir::Builder& builder) {
  return builder.getStrArrayAttr(std::vector<llvm::StringRef>(list.begin(), list.end()));
}

}  // namespace

mlir::Type ValueType(mlir::MLIRContext* context) {
  return mlir::OpaqueType::get(
      mlir::StringAttr::get(context, OnnxDialect::Of(context).getNamespace()), "value");
}

std::string OpId::name() const {
  return std::string(domain).append(domain.empty() ? "" : ".").append(op_type);
}

NodeOp::NodeOp(mlir::Operation* op)
    : op_(op != nullptr && dialects::IsOp(op, kNodeOp) ? op : nullptr) {}

NodeOp NodeOp::Create(mlir::OpBuilder& builder, mlir::Location location, const OpId& id,
                      mlir::ValueRange inputs, size_t output_count,
                      llvm::ArrayRef<mlir::NamedAttribute> attributes, size_t regions) {
  mlir::OperationState state(location, kNodeOp);
  state.addOperands(inputs);
  state.types.assign(output_count, ValueType(builder.getContext()));
  state.addAttribute("attributes", builder.getDictionaryAttr(attributes));
  state.addAttribute("domain", builder.getStringAttr(id.domain));
  state.addAttribute("op_type", builder.getStringAttr(id.op_type));
  state.addAttribute("opset", builder.getI64IntegerAttr(id.opset));
  for (size_t i = 0; i < regions; ++i) state.addRegion();
  return NodeOp(builder.create(state));
}

OpId NodeOp::id() const {
  return {op_->getAttrOfType<mlir::StringAttr>("domain").getValue(),
          op_->getAttrOfType<mlir::StringAttr>("op_type").getValue(),
          static_cast<int>(op_->getAttrOfType<mlir::IntegerAttr>("opset").getInt())};
}

const model::Schema* NodeOp::schema() const {
  const auto [domain, op_type, opset] = id();
  return Library::Get().FindSchema(std::string(domain), std::string(op_type), opset);
}

mlir::Value NodeOp::input(size_t index) const {
  if (index >= op_->getNumOperands()) return nullptr;
  mlir::Operation* source = op_->getOperand(index).getDefiningOp();
  return source != nullptr && dialects::IsOp(source, kAbsentOp) ? nullptr : op_->getOperand(index);
}

mlir::DictionaryAttr NodeOp::attributes() const {
  return op_->getAttrOfType<mlir::DictionaryAttr>("attributes");
}

mlir::Attribute NodeOp::attribute(std::string_view name) const {
  if (const mlir::Attribute given = attributes().get(name)) return given;
  const model::Schema* defined = schema();
  if (defined == nullptr) return nullptr;
  const auto found = std::ranges::find(defined->attributes, name, &model::Attribute::name);
  return found == defined->attributes.end() ? nullptr : ToPlainAttribute(*found, op_->getContext());
}

mlir::Attribute ToPlainAttribute(const model::Attribute& attribute, mlir::MLIRContext* context) {
  mlir::Builder builder(context);
  return std::visit([&](const auto& value) { return ToPlain(value, builder); }, attribute.value);
}

mlir::TypedAttr ToAttribute(const Tensor& tensor, mlir::MLIRContext* context) {
  const mlir::RankedTensorType type = dialects::ToMlirType(TypeOf(tensor), context);
  if (tensor.byte_size() <= kMostCopiedBytes)
    return llvm::cast<mlir::TypedAttr>(ToDenseAttribute(type, BytesOf(tensor)));
  OnnxDialect& dialect = OnnxDialect::Of(context);
  // MLIR would find a new name by trying each number in turn.
  const auto resource = mlir::DenseResourceElementsAttr::get(
      type, "tensor" + std::to_string(dialect.resources_made++),
      mlir::UnmanagedAsmResourceBlob::allocateWithAlign(BytesOf(tensor),
                                                        DTypeSize(tensor.dtype())));
  dialect.tensors[resource] = tensor;
  return resource;
}

std::optional<Tensor> ToTensor(mlir::Attribute attribute) {
  if (const auto dense = llvm::dyn_cast_if_present<mlir::DenseIntOrFPElementsAttr>(attribute))
    return Unpack(dense);
  if (!llvm::isa_and_present<mlir::DenseResourceElementsAttr>(attribute)) return std::nullopt;
  return OnnxDialect::Of(attribute.getContext()).tensors.at(attribute);
}

mlir::DictionaryAttr OwnAttributes(mlir::Operation* op) {
  return NodeOp(op) ? NodeOp(op).attributes() : op->getDiscardableAttrDictionary();
}

void ReleaseTensor(mlir::DenseResourceElementsAttr resource) {
  OnnxDialect::Of(resource.getContext()).tensors.erase(resource);
}

void ReleaseTensorsOutside(mlir::Operation* root) {
  auto& tensors = OnnxDialect::Of(root->getContext()).tensors;
  llvm::DenseMap<mlir::Attribute, Tensor> kept;
  root->walk([&](mlir::Operation* op) {
    for (const mlir::NamedAttribute attribute : OwnAttributes(op)) {
      if (const auto found = tensors.find(attribute.getValue()); found != tensors.end())
        kept.insert(*found);
    }
  });
  tensors = std::move(kept);
}

mlir::Value CreateConstant(mlir::OpBuilder& builder, mlir::Location location,
                           mlir::TypedAttr value) {
  return builder
      .create(mlir::OperationState(location, kConstantOp, {}, value.getType(),
                                   builder.getNamedAttr(dialects::kValueAttribute, value)))
      ->getResult(0);
}

mlir::Value CreateAbsent(mlir::OpBuilder& builder) {
  return builder
      .create(mlir::OperationState(builder.getUnknownLoc(), kAbsentOp, {},
                                   ValueType(builder.getContext())))
      ->getResult(0);
}

mlir::TypedAttr ConstantOf(mlir::Value value) {
  mlir::Operation* op = value ? value.getDefiningOp() : nullptr;
  if (op == nullptr || !dialects::IsOp(op, kConstantOp)) return nullptr;
  return op->getAttrOfType<mlir::TypedAttr>(dialects::kValueAttribute);
}

std::string_view Subject(mlir::Operation* op) {
  const mlir::StringAttr name = DebugName(op->getLoc());
  return name ? name.getValue() : op->getName().getStringRef();
}

}  // namespace weft::onnx
