// A registered kernel with a shape function, as an operation.
#ifndef WEFT_COMPILER_GRAPH_KERNEL_OPERATION_H_
#define WEFT_COMPILER_GRAPH_KERNEL_OPERATION_H_

#include "weft/abi.h"
#include "weft/compiler/graph/attribute_text.h"
#include "weft/compiler/graph/values.h"

namespace weft::graph {

// Each attribute gets the type that the kernel declares for it, or else the one that its text has.
Values AddKernel(Ir& ir, const WeftKernel& kernel, const AttributeText& text, const Values& inputs);

}  // namespace weft::graph

#endif  // WEFT_COMPILER_GRAPH_KERNEL_OPERATION_H_
