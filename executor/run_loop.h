#ifndef WEFT_EXECUTOR_RUN_LOOP_H_
#define WEFT_EXECUTOR_RUN_LOOP_H_

#include <cstdint>
#include <utility>

#include "weft/abi.h"
#include "weft/executor/frame.h"

namespace weft {

// Calls and loops jump from frame to frame without end. If a kernel was built so that it calls the
// next instruction instead, they return to the run loop once the stack has grown by this much.
inline constexpr uintptr_t kJumpingStackBytes = 4096;

inline uintptr_t StackPointer() {
  uintptr_t address;
  asm("mov %%rsp, %0" : "=r"(address));
  return address;
}

// Runs one instruction, unless a failed operand or cancellation skips it.
WeftNext StepCarefully(const WeftOp* op, WeftFrame* frame) noexcept;

// Runs instructions until this thread has no strand to go on with. Returns the frame of a nested
// call from outside if that ended here, else null.
inline WeftFrame* RunFrom(WeftNext next, ThreadState& thread) {
  const uintptr_t outer_floor =
      std::exchange(thread.jump_floor, StackPointer() - kJumpingStackBytes);
  const uint32_t* stop = &next.frame->run->stop;
  do {
    // Instructions jump from one to the next, and come back here only if they fail, end a strand
    // or see `stop`.
    if (!next.frame->has_errors() && __atomic_load_n(stop, __ATOMIC_RELAXED) == 0) [[likely]] {
      next = next.op->run(next.op, next.frame, stop);
    } else {
      next = StepCarefully(next.op, next.frame);
    }
  } while (next.op != nullptr);
  thread.jump_floor = outer_floor;
  return next.frame;
}

}  // namespace weft

#endif  // WEFT_EXECUTOR_RUN_LOOP_H_
