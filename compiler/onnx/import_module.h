// Imports an ONNX model as far as a tensor program, for those who compile it later.
#ifndef WEFT_COMPILER_ONNX_IMPORT_MODULE_H_
#define WEFT_COMPILER_ONNX_IMPORT_MODULE_H_

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "weft/compiler/onnx/import.h"

namespace weft::onnx {

// `context` is from NewContext, and keeps the weights alive. Throws StatusError, with no location.
mlir::OwningOpRef<mlir::ModuleOp> ImportModule(ModelFile& file, const ImportOptions& import,
                                               mlir::MLIRContext& context);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_IMPORT_MODULE_H_
