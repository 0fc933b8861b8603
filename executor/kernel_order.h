// Orders a strand's scalar kernels so that the CPU can predict the jump from each to the next.
#ifndef WEFT_EXECUTOR_KERNEL_ORDER_H_
#define WEFT_EXECUTOR_KERNEL_ORDER_H_

#include <span>

#include "weft/executor/graph.h"

namespace weft {

// Within long stretches of kernels that touch no chain or handle, brings those with the same
// function together as far as their operands allow. A mispredicted jump costs as much as three such
// kernels, and a predictor cannot learn an irregular sequence of thousands.
void GroupEqualKernels(const Graph& graph, std::span<NodeId> strand);

}  // namespace weft

#endif  // WEFT_EXECUTOR_KERNEL_ORDER_H_
