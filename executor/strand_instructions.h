// Instructions that start strands, move them between threads, and time their ops.
#ifndef WEFT_EXECUTOR_STRAND_INSTRUCTIONS_H_
#define WEFT_EXECUTOR_STRAND_INSTRUCTIONS_H_

#include <cstdint>

#include "weft/executor/instruction.h"

namespace weft {

// A strand that is queued or waiting. It lives in the frame.
struct StrandTask {
  // Sets up the one at `offset` to run the frame from `op`.
  static WeftTask* Prepare(WeftFrame* frame, SlotOffset offset, const WeftOp* op);
  // `waiter` as a strand that waits for a value; null if it is null or something else.
  static StrandTask* IfWaiting(WeftTask* waiter);
  static void Run(WeftTask* task);

  WeftTask task;
  const WeftOp* op;
  WeftFrame* frame;
};

// How to start a strand. An offset of 0 means that it has no such thing.
struct Successor {
  uint32_t code = 0;  // From the plan's first instruction.
  SlotOffset task = 0;
  SlotOffset counter = 0;  // A uint32_t: the predecessors that have not finished.
  SlotOffset awaited = 0;
};

// (first counter) {bytes}, then that many bytes of counts.
Instruction SetCountersInstruction;
// (count), then that many Successors. Ends a strand. Of those that it makes ready, the last runs
// next on this thread, unless this is a thread for blocking work.
WeftKernelFn FinishInstruction(bool on_blocking_thread);
// (task)
Instruction MoveToBlockingPoolInstruction;
// Returns to the run loop.
Instruction YieldInstruction;
// Offers the tasks that wait behind this strand to other threads.
Instruction ShareInstruction;

// (slot for the time)
Instruction StartClockInstruction;
// (the same slot) {op index}
Instruction StopClockInstruction;
Instruction FinishMeasuringInstruction;

}  // namespace weft

#endif  // WEFT_EXECUTOR_STRAND_INSTRUCTIONS_H_
