// The MLIR types that weft's tensors and attributes can hold.
#ifndef WEFT_MLIR_DIALECTS_ELEMENT_TYPES_H_
#define WEFT_MLIR_DIALECTS_ELEMENT_TYPES_H_

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "weft/types.h"

namespace weft {

// WEFT_DTYPE_NONE if `type` is not an element type. `index` is i64.
DType ToDType(mlir::Type type);
mlir::Type ToMlirType(DType dtype, mlir::MLIRContext* context);

// `bytes` are all the row-major elements, or else one to repeat. An i1 is a byte.
mlir::DenseElementsAttr ToDenseAttribute(mlir::RankedTensorType type, llvm::ArrayRef<char> bytes);

}  // namespace weft

#endif  // WEFT_MLIR_DIALECTS_ELEMENT_TYPES_H_
