#ifndef WEFT_GPU_DEVICE_MEMORY_H_
#define WEFT_GPU_DEVICE_MEMORY_H_

#include <atomic>
#include <cstddef>
#include <mutex>

#include "weft/gpu.h"
#include "weft/gpu/buffer_pool.h"

namespace weft::gpu {

// A GPU's blocks. They come from the driver and go back to it on a stream of their own, so neither
// makes the host wait. The methods added here take order_lock themselves, and throw StatusError.
class DeviceMemory final : public BufferPool {
 public:
  DeviceMemory(Context& context, uint32_t queue_id, size_t limit);

  // Fails if no block of `size` bytes could ever be made.
  void CheckFits(size_t size) const {
    if (size > limit_.load(std::memory_order_relaxed)) [[unlikely]]
      ThrowOutOfMemory(size);
  }

  void SetLimit(size_t limit);
  // Gives the free blocks back, and waits until the driver has them.
  void Trim();
  // Its bytes alone.
  DeviceUsage Usage() const;

 private:
  Buffer* Grow(FreeList& list, bool is_needed) override;
  [[noreturn]] void ThrowOutOfMemory(size_t size) const;

  void AwaitFrees();

  // These need `mutex_`.
  Buffer* TryAllocate(FreeList& list);
  void ReleaseFreeBlocks();

  Context& context_;
  std::atomic<size_t> limit_;
  std::atomic<size_t> held_ = 0;  // In use or free.

  std::mutex mutex_;  // Comes before order_lock.
  Queue queue_;
  CUmemoryPool pool_ = nullptr;
  size_t most_in_use_ = 0;
  bool has_unawaited_frees_ = false;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_DEVICE_MEMORY_H_
