#ifndef WEFT_COMPILER_ONNX_LOWERINGS_WINDOWS_H_
#define WEFT_COMPILER_ONNX_LOWERINGS_WINDOWS_H_

#include "weft/compiler/onnx/node.h"

namespace weft::onnx {

// A convolution with the node's attributes, which are those of Conv. `bias` may be absent.
Value Convolve(const Node& n, Value x, Value weights, Value bias);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_LOWERINGS_WINDOWS_H_
