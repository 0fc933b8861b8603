// From a model to a module of the `onnx` dialect.
#ifndef WEFT_COMPILER_ONNX_READER_H_
#define WEFT_COMPILER_ONNX_READER_H_

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "weft/compiler/onnx/import_options.h"
#include "weft/compiler/onnx/model.h"
#include "weft/compiler/source.h"

namespace weft::onnx {

// Of `source` it needs only the name and the folder. The module does not refer to `model`, though
// it shares the elements of its tensors. Throws StatusError.
mlir::OwningOpRef<mlir::ModuleOp> ReadModule(const model::Model& model, const Source& source,
                                             const ImportOptions& options,
                                             mlir::MLIRContext& context);

// The block of `main`.
mlir::Block& MainGraph(mlir::ModuleOp module);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_READER_H_
