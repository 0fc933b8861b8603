// Many ops are defined by ONNX in terms of others, often by way of their inputs' types.
#ifndef WEFT_COMPILER_ONNX_FUNCTION_BODY_H_
#define WEFT_COMPILER_ONNX_FUNCTION_BODY_H_

#include <memory>

#include "mlir/IR/Block.h"
#include "weft/compiler/onnx/node.h"

namespace weft::onnx {

// The body in the schema of `node`, in the `onnx` dialect. It has an argument for each input, and
// yields each output; one that is not wanted is absent. Throws StatusError.
std::unique_ptr<mlir::Block> ReadFunctionBody(const Node& node);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_FUNCTION_BODY_H_
