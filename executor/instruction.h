// Reads the fields of the executor's own instructions, which are laid out as kernels' are.
#ifndef WEFT_EXECUTOR_INSTRUCTION_H_
#define WEFT_EXECUTOR_INSTRUCTION_H_

#include <cstddef>

#include "weft/abi.h"
#include "weft/executor/plan.h"
#include "weft/internal/kernel_signature.h"
#include "weft/internal/kernel_thunk.h"

namespace weft {

// The type that a WeftKernelFn points to.
using Instruction = WeftNext(const WeftOp* op, WeftFrame* frame, const uint32_t* stop);

template <size_t kOperands, size_t kResults = 0, size_t kWords = 0>
struct Fields {
  static constexpr internal::OpLayout kLayout = {kOperands, kResults, kWords};

  SlotOffset operand(size_t index = 0) const {
    return *internal::FieldAt<SlotOffset>(op, kLayout.OperandAt(index));
  }
  SlotOffset result(size_t index = 0) const {
    return *internal::FieldAt<SlotOffset>(op, kLayout.ResultAt(index));
  }
  WeftSlot word(size_t index = 0) const {
    return *internal::FieldAt<WeftSlot>(op, kLayout.AttributeAt(index));
  }
  template <typename T>
  const T* address(size_t index = 0) const {
    return internal::SlotToAddress<const T>(word(index));
  }
  // What follows the fields: the next instruction, unless this one has more to it.
  template <typename T = WeftOp>
  const T* end() const {
    return internal::FieldAt<T>(op, kLayout.Size(0));
  }

  const WeftOp* op;
};

}  // namespace weft

#endif  // WEFT_EXECUTOR_INSTRUCTION_H_
