#ifndef WEFT_GPU_RUN_WORK_H_
#define WEFT_GPU_RUN_WORK_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>

#include "weft/gpu/buffer.h"
#include "weft/gpu/footprint.h"
#include "weft/gpu/span_log.h"
#include "weft/host_context/run.h"

namespace weft::gpu {

class Work;

// Takes over a request's allocations, to check them. A request has one if its resource of this name
// holds a std::shared_ptr<AllocationHook>.
class AllocationHook {
 public:
  static constexpr std::string_view kResourceName = "\x02weft_gpu.allocation_hook";

  virtual ~AllocationHook() = default;
  // A block from Work::TakeBlock, whose Buffer::address has `size` bytes. Throws StatusError.
  virtual BufferRef Allocate(Work& work, size_t size, bool is_scratch) = 0;
};

// Keeps a run going until the GPUs have done its work, and reports a fault that none of its ops
// met.
class RunWork final : public DeviceWork {
 public:
  // That of the op's run, which is made on first need.
  static RunWork& Of(const WeftContext& context) {
    DeviceWork* work = context.run->device_work().load(std::memory_order_acquire);
    return work != nullptr ? static_cast<RunWork&>(*work) : Start(context);
  }

  // Says that one of the run's ops has failed because of the GPU, and so has reported that.
  void NoteFailure() { reported_.store(true, std::memory_order_relaxed); }

  Footprint footprint;
  AllocationHook* const hook;            // May be null.
  const std::unique_ptr<SpanLog> spans;  // Null unless the run is traced.

 private:
  explicit RunWork(const WeftContext& context);
  static RunWork& Start(const WeftContext& context);

  void Finish() noexcept override;
  void End() noexcept;

  const WeftContext first_op_;
  std::atomic<bool> reported_ = false;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_RUN_WORK_H_
