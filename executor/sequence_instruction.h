#ifndef WEFT_EXECUTOR_SEQUENCE_INSTRUCTION_H_
#define WEFT_EXECUTOR_SEQUENCE_INSTRUCTION_H_

#include "weft/executor/instruction.h"

namespace weft {

// Its word is a Sequence, whose instructions follow it. If they are replayed, it jumps past them.
Instruction SequenceInstruction;

}  // namespace weft

#endif  // WEFT_EXECUTOR_SEQUENCE_INSTRUCTION_H_
