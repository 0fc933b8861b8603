// Rewrites a model with the named patterns: see docs/onnx-patterns.md.
#ifndef WEFT_COMPILER_ONNX_PATTERNS_APPLY_H_
#define WEFT_COMPILER_ONNX_PATTERNS_APPLY_H_

#include "mlir/IR/Block.h"
#include "weft/onnx_options.h"

namespace weft::onnx {

// `graph` is a model's main graph. Gives whether lowering may fold large constants too: that needs
// ConstantFolding, and that it stayed within its limit of memory.
bool ApplyPatterns(mlir::Block& graph, const Patterns& patterns);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_PATTERNS_APPLY_H_
