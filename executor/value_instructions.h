// Instructions that count references to values, and change their form.
#ifndef WEFT_EXECUTOR_VALUE_INSTRUCTIONS_H_
#define WEFT_EXECUTOR_VALUE_INSTRUCTIONS_H_

#include "weft/executor/instruction.h"

namespace weft {

// (handle) {count}
Instruction RetainInstruction;
// (handle)
Instruction ReleaseInstruction;
// (scalar) {type} -> handle
Instruction BoxInstruction;
// (ready handle, taken) {type or null, position for messages} -> the handle, or its scalar.
// Fails if the handle holds an error or another type.
WeftKernelFn UnwrapInstruction(bool unbox);
// () -> two references to one pending value
Instruction PromiseInstruction;
// (pending handle, value; both taken) {the value's type if it is a scalar}. Completes the first
// with the second, or with its error.
Instruction PublishInstruction;

}  // namespace weft

#endif  // WEFT_EXECUTOR_VALUE_INSTRUCTIONS_H_
