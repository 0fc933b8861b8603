// The custom form that all weft_tensor.* ops share.
#ifndef WEFT_MLIR_DIALECTS_TENSOR_SYNTAX_H_
#define WEFT_MLIR_DIALECTS_TENSOR_SYNTAX_H_

#include "mlir/IR/OpImplementation.h"
#include "weft/status.h"

namespace weft::dialects {

mlir::ParseResult ParseTensorOp(mlir::OpAsmParser& parser, mlir::OperationState& state);
// `op` must have passed CheckTensorOp.
void PrintTensorOp(mlir::Operation* op, mlir::OpAsmPrinter& printer);

// Reports `status`, unless it is OK, as an error of the op `name`.
mlir::LogicalResult Report(const Status& status, mlir::OperationName name, mlir::Location location);

}  // namespace weft::dialects

#endif  // WEFT_MLIR_DIALECTS_TENSOR_SYNTAX_H_
