// Turns a module's weft_tensor.* ops into the kernels of a target.
#ifndef WEFT_COMPILER_TENSOR_PIPELINE_H_
#define WEFT_COMPILER_TENSOR_PIPELINE_H_

#include <string_view>

#include "mlir/IR/BuiltinOps.h"
#include "weft/compiler/compile_options.h"
#include "weft/status.h"

namespace weft {

// `module` is verified. It is left alone if it has been lowered before, or if it has no tensor ops
// and no function that takes or gives a tensor. Every step is linear in the number of ops.
mlir::LogicalResult LowerTensorOps(mlir::ModuleOp module, const CompileOptions& options);

// See CheckCompiledFor in compiler.h.
Status CheckLoweredFor(std::string_view lowered_for, std::string_view wanted);

}  // namespace weft

#endif  // WEFT_COMPILER_TENSOR_PIPELINE_H_
