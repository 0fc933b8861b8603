// Between MLIR's attributes and those of a tensor op.
#ifndef WEFT_MLIR_DIALECTS_TENSOR_ATTRIBUTES_H_
#define WEFT_MLIR_DIALECTS_TENSOR_ATTRIBUTES_H_

#include <span>
#include <vector>

#include "mlir/IR/BuiltinAttributes.h"
#include "weft/status.h"
#include "weft/tensor/ops/op.h"

namespace weft::dialects {

// Whether another tool added it, so that no kernel reads it.
inline bool IsForeign(mlir::NamedAttribute attribute) {
  const llvm::StringRef name = attribute.getName();
  return name.contains('.') || name.starts_with('_');
}

// A value for each of `defs`. Numbers of any width will do, and an integer for a float.
Result<std::vector<tensor::AttributeValue>> ReadAttributes(
    std::span<const tensor::AttributeDef> defs, llvm::ArrayRef<mlir::NamedAttribute> given);

// The array of strings that holds tensor::Op::from_operands.
inline constexpr llvm::StringLiteral kFromOperandsAttribute = "from_operands";

// The same for a core op, which may take some from operands.
Result<tensor::Op> ReadOp(const tensor::OpDef& def, llvm::ArrayRef<mlir::NamedAttribute> given);
// What ReadOp takes to `op`, without the defaults.
llvm::SmallVector<mlir::NamedAttribute> WriteOp(const tensor::Op& op, mlir::MLIRContext* context);

mlir::Attribute ToMlirAttribute(const tensor::AttributeValue& value, mlir::MLIRContext* context);

}  // namespace weft::dialects

#endif  // WEFT_MLIR_DIALECTS_TENSOR_ATTRIBUTES_H_
