#ifndef WEFT_GPU_OP_OPERANDS_H_
#define WEFT_GPU_OP_OPERANDS_H_

#include <cstddef>

#include "weft/gpu/buffer.h"
#include "weft/gpu_values.h"
#include "weft/host_context/op_operands.h"

namespace weft::gpu {

// A built-in GPU kernel may take this in place of a Stream.
class OpOperands : public weft::OpOperands {
 public:
  using Scope = PlainScope<OpOperands>;
  using weft::OpOperands::OpOperands;

  // Whether nothing but this op can read the memory of `tensor`, which is that operand.
  bool IsSole(size_t index, const DeviceTensor& tensor) const {
    return IsLastReader(index) && tensor.buffer()->destroy != nullptr && tensor.buffer().unique();
  }
  // IsSole for a tensor that the kernel took by reference. It is false for any other.
  bool IsSole(const DeviceTensor& tensor) const {
    for (size_t i = 0; i < size(); ++i) {
      if (Find<DeviceTensor>(i) == &tensor) return IsSole(i, tensor);
    }
    return false;
  }
};

}  // namespace weft::gpu

template <>
inline constexpr weft::internal::Part weft::internal::kParameter<weft::gpu::OpOperands> = {
    Role::kScoped};

#endif  // WEFT_GPU_OP_OPERANDS_H_
