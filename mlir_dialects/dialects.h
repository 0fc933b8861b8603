// weft's dialects. Their types, such as !tfrt.chain, are all mlir::OpaqueType.
#ifndef WEFT_MLIR_DIALECTS_DIALECTS_H_
#define WEFT_MLIR_DIALECTS_DIALECTS_H_

#include <string>

#include "mlir/IR/Dialect.h"
#include "mlir/IR/DialectRegistry.h"

namespace weft::dialects {

inline constexpr llvm::StringLiteral kReturnOp = "tfrt.return";
// Unit attributes of a function.
inline constexpr llvm::StringLiteral kNativeAttribute = "tfrt.native";
inline constexpr llvm::StringLiteral kSyncAttribute = "tfrt.sync";
// A hint on an op, which no kernel receives.
inline constexpr llvm::StringLiteral kCostAttribute = "_tfrt_cost";

// A context loads each when a program first names it. It must have threading disabled.
void RegisterDialects(mlir::DialectRegistry& registry);

// Checks `op` if it is one of those that have no class, which mlir::verify does not know.
mlir::LogicalResult VerifyKernelOp(mlir::Operation* op);

// Ends the message about the op `name`, which was written in a custom form that it does not have.
std::string QuotedFormHint(llvm::StringRef name);

// Registers those ops of ops.td that belong to `dialect`.
void AddOperations(mlir::Dialect& dialect);

}  // namespace weft::dialects

#endif  // WEFT_MLIR_DIALECTS_DIALECTS_H_
