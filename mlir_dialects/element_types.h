// The MLIR types that weft's tensors and attributes can hold.
#ifndef WEFT_MLIR_DIALECTS_ELEMENT_TYPES_H_
#define WEFT_MLIR_DIALECTS_ELEMENT_TYPES_H_

#include "mlir/IR/Types.h"
#include "weft/types.h"

namespace weft {

// WEFT_DTYPE_NONE if `type` is not an element type. `index` is i64.
DType ToDType(mlir::Type type);

}  // namespace weft

#endif  // WEFT_MLIR_DIALECTS_ELEMENT_TYPES_H_
