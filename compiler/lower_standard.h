// Rewrites MLIR's func, arith and scf ops into tfrt.* ops.
#ifndef WEFT_COMPILER_LOWER_STANDARD_H_
#define WEFT_COMPILER_LOWER_STANDARD_H_

#include "mlir/IR/OperationSupport.h"
#include "mlir/IR/Region.h"

namespace weft {

// How deep scf.while may nest in the condition of another: each level doubles the code.
inline constexpr unsigned kMaxConditionDepth = 4;

// Whether `name` is of a dialect whose ops are lowered or refused, and so never names a kernel.
bool IsStandardOp(mlir::OperationName name);

// `body` must be verified. On success it and every region in it have at most one block.
//
// `index` and i64 then stand for each other, so the result is fit for the emitter but not for
// MLIR's verifier.
mlir::LogicalResult LowerStandardOps(mlir::Region& body);

}  // namespace weft

#endif  // WEFT_COMPILER_LOWER_STANDARD_H_
