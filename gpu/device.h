#ifndef WEFT_GPU_DEVICE_H_
#define WEFT_GPU_DEVICE_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "weft/gpu.h"
#include "weft/gpu/buffer.h"
#include "weft/gpu/context.h"
#include "weft/gpu/device_memory.h"
#include "weft/gpu/queue.h"

namespace weft::gpu {

// One GPU, for all of the process's host contexts. It starts on first use, and is never destroyed.
class Device {
 public:
  static constexpr int kMaxDevices = 64;

  // Throws StatusError if there is no such GPU, or it cannot start.
  static Device& Get(int number) {
    Device* device = Find(number);
    return device != nullptr ? *device : Start(number);
  }
  // One that has started, or else the first.
  static Device& Any();
  // Null unless it has started.
  static Device* Find(int number) {
    return number >= 0 && number < kMaxDevices ? started_[number].load(std::memory_order_acquire)
                                               : nullptr;
  }

  // What a tensor of `size` bytes has before anything writes it.
  BufferRef Blank(size_t size) { return BufferRef::Share(size == 0 ? &empty_ : &blank_); }

  Context context;
  const DeviceInfo info;
  DeviceMemory memory;
  const std::unique_ptr<QueuePool> queues;
  const std::unique_ptr<QueuePool> upload_queues;
  std::atomic<size_t> graph_bytes = 0;  // Of the blocks that kept graphs own.
  std::atomic<uint64_t> graphs_captured = 0;
  std::atomic<uint64_t> graphs_replayed = 0;

 private:
  Device(int number, DeviceInfo its_info);
  static Device& Start(int number);

  static inline constinit std::array<std::atomic<Device*>, kMaxDevices> started_ = {};

  uint32_t queue_count_ = 0;
  Buffer empty_;
  Buffer blank_;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_DEVICE_H_
