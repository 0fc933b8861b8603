// Computes the scalar ops of MLIR's arith dialect with tfrt.* kernels.
#ifndef WEFT_COMPILER_LOWER_ARITH_H_
#define WEFT_COMPILER_LOWER_ARITH_H_

#include "mlir/IR/Operation.h"

namespace weft {

// Builds the kernels before `op`, and returns the values that replace its results; or reports why
// there are none.
mlir::FailureOr<llvm::SmallVector<mlir::Value>> LowerArith(mlir::Operation* op);

}  // namespace weft

#endif  // WEFT_COMPILER_LOWER_ARITH_H_
