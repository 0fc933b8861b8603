#ifndef WEFT_GPU_RECORDING_H_
#define WEFT_GPU_RECORDING_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "weft/gpu/capture.h"
#include "weft/gpu/op_operands.h"
#include "weft/host_context/device_backend.h"

namespace weft::gpu {

// A tensor that a sequence reads, and that has memory.
struct TensorInput {
  size_t index;  // Among the sequence's inputs.
  const DeviceTensor* tensor;
  bool is_sole;
};

// A sequence's work as a CUDA graph, for one set of shapes, scalars and modules. The graph's
// addresses are fixed. So it owns its results' memory, and can run again only once they have been
// dropped; and an input is either at the same address each time, or staged: copied in first.
//
// Thread safety: one thread at a time.
class Recording {
 public:
  // Rehearses the sequence under a capture. Returns null if it queues too little to be worth a
  // graph, or cannot be one. Throws StatusError.
  static std::unique_ptr<Recording> Make(SequenceCall& call, std::span<const TensorInput> tensors,
                                         const std::vector<bool>& is_staged);

  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  Device& device() const { return *device_; }
  size_t bytes() const { return bytes_; }

  // Whether it can be launched now on these tensors, which have the shapes that it was made for.
  bool Accepts(std::span<const TensorInput> tensors) const;

  // Gives a reference to each handle of `outputs`. If it throws StatusError, it has changed
  // nothing.
  void Launch(const SequenceCall& call, std::span<const TensorInput> tensors,
              std::span<WeftSlot> outputs);

 private:
  struct Input {
    CUdeviceptr address = 0;  // Unless it is staged.
    Buffer* staging = nullptr;
    bool is_written = false;
  };
  struct Output {
    WeftSlot bits = 0;         // Of a scalar.
    Buffer* buffer = nullptr;  // If null, it has the buffer of `input`.
    size_t input = 0;
    DType dtype = WEFT_DTYPE_NONE;  // None for a scalar.
    Shape shape;
  };

  Recording() = default;
  bool Record(Capture& capture, SequenceCall& call, std::span<const TensorInput> tensors,
              const std::vector<bool>& is_staged);

  Device* device_ = nullptr;
  CUgraphExec graph_ = nullptr;
  std::vector<BufferRef> blocks_;
  size_t bytes_ = 0;
  std::vector<internal::GpuRef<>> modules_;
  std::vector<Input> inputs_;  // By TensorInput.
  std::vector<Output> outputs_;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_RECORDING_H_
