#include "weft/compiler/scalar_builder.h"

#include "weft/mlir_dialects/element_types.h"

namespace weft {

llvm::StringRef KernelSuffix(mlir::Type type) {
  const DType dtype = ToDType(type);
  if (dtype == WEFT_DTYPE_NONE || dtype == WEFT_DTYPE_STRING) return "";
  if (dtype == WEFT_DTYPE_COMPLEX64) return "complex64";
  if (dtype == WEFT_DTYPE_COMPLEX128) return "complex128";
  return DTypeName(dtype);
}

std::optional<llvm::APInt> ConstantOf(mlir::Value value) {
  mlir::Operation* source = value.getDefiningOp();
  if (source == nullptr || !source->getName().getStringRef().starts_with("tfrt.constant.")) {
    return std::nullopt;
  }
  const auto constant = source->getAttrOfType<mlir::IntegerAttr>("value");
  return constant ? std::optional(constant.getValue()) : std::nullopt;
}

mlir::Operation* ScalarBuilder::Create(llvm::StringRef name, mlir::ValueRange operands,
                                       mlir::TypeRange results,
                                       llvm::ArrayRef<mlir::NamedAttribute> attributes,
                                       unsigned region_count) {
  mlir::OperationState state(location_, name, operands, results, attributes);
  for (unsigned i = 0; i < region_count; ++i) state.addRegion();
  return create(state);
}

mlir::Operation* ScalarBuilder::Kernel(llvm::StringRef operation, mlir::ValueRange operands,
                                       mlir::TypeRange results) {
  return Create(("tfrt." + operation + "." + KernelSuffix(operands.back().getType())).str(),
                operands, results);
}

mlir::Value ScalarBuilder::Apply(llvm::StringRef operation, mlir::ValueRange operands) {
  return Kernel(operation, operands, operands.back().getType())->getResult(0);
}

mlir::Value ScalarBuilder::Compare(llvm::StringRef relation, mlir::Value a, mlir::Value b) {
  return Kernel(relation, {a, b}, getI1Type())->getResult(0);
}

mlir::Value ScalarBuilder::Constant(mlir::TypedAttr value) {
  return Create(("tfrt.constant." + KernelSuffix(value.getType())).str(), {}, value.getType(),
                getNamedAttr("value", value))
      ->getResult(0);
}

mlir::Value ScalarBuilder::Integer(mlir::Type type, int64_t value) {
  return Constant(getIntegerAttr(type, value));
}

mlir::Value ScalarBuilder::Convert(mlir::Value value, mlir::Type type, llvm::StringRef operation) {
  const llvm::StringRef from = KernelSuffix(value.getType());
  const llvm::StringRef to = KernelSuffix(type);
  if (from == to) return value;
  return Create(("tfrt." + operation + "." + from + "_to_" + to).str(), value, type)->getResult(0);
}

}  // namespace weft
