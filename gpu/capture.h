#ifndef WEFT_GPU_CAPTURE_H_
#define WEFT_GPU_CAPTURE_H_

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "weft/gpu/buffer_pool.h"
#include "weft/gpu/device.h"
#include "weft/gpu/footprint.h"

namespace weft::gpu {

// Turns this thread's Work into a CUDA graph, in place of running it. The work has streams of its
// own, and stand-ins for buffers, so the usual rules give the graph its edges and no other thread
// is affected. Its methods throw StatusError.
class Capture final : private QueuePool, private BufferPool {
 public:
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Capture* current =
      nullptr;

  Capture() = default;
  ~Capture() override;

  // For Work. The first turn begins the capture, and all must be on its device.
  Footprint& Admit(Device& device);
  QueuePool& queues() { return *this; }
  BufferPool& blocks() { return *this; }

  // A stand-in for a buffer that is at `real`'s address. Unless it `is_sole`, it looks shared.
  BufferRef StandIn(const Buffer& real, bool is_sole);
  // The same for a new block of `real_blocks`, on `device`.
  BufferRef NewBlock(Device& device, size_t size);

  // Ends a capture whose turns all succeeded. The caller owns the graph.
  CUgraphExec Instantiate();
  // Ends it if that has not been done, and drops what it captured.
  void Abandon() noexcept;
  // Whether a reference to a stand-in is left. Then this must never be destroyed.
  bool IsReferredTo() const;

  Device* device() const { return device_; }  // Null before the first turn.
  size_t turns() const { return turns_; }

  Footprint footprint;
  std::vector<BufferRef> real_blocks;  // The memory that the graph writes, other than its inputs.

 private:
  struct StandInBuffer : Buffer {
    using Buffer::Buffer;
    uint32_t spare_references = 0;
  };

  std::unique_ptr<Queue> NewQueue(uint32_t number) override;
  Buffer* Grow(FreeList& list, bool is_needed) override;
  StandInBuffer& AddStandIn(const Buffer& real, void (*destroy)(WeftGpuObject*));
  const Buffer& AddRealBlock(Device& device, size_t size);
  CUresult End(CUgraph& graph) noexcept;

  Device* device_ = nullptr;
  size_t turns_ = 0;
  CUstream origin_ = nullptr;  // Null unless it is capturing.
  std::optional<Event> begun_;
  std::deque<StandInBuffer> stand_ins_;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_CAPTURE_H_
