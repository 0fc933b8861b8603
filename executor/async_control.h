// Control flow over functions that may suspend. Each op queues calls, and gives pending results.
#ifndef WEFT_EXECUTOR_ASYNC_CONTROL_H_
#define WEFT_EXECUTOR_ASYNC_CONTROL_H_

#include "weft/abi.h"
#include "weft/executor/bound_program.h"

namespace weft {

// It takes all the op's operands, and finds the callees through its context.
const WeftKernel& AsyncControlKernel(OpKind kind);

}  // namespace weft

#endif  // WEFT_EXECUTOR_ASYNC_CONTROL_H_
