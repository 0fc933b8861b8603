#ifndef WEFT_GPU_ORDER_LOCK_H_
#define WEFT_GPU_ORDER_LOCK_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <thread>

namespace weft::gpu {

// It costs one locked instruction where std::mutex costs two, and each launch takes it.
class SpinLock {
 public:
  void lock() {
    while (locked_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      for (uint64_t tries = 0; locked_.load(std::memory_order_relaxed); ++tries) Pause(tries);
    }
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  // The holder may be in the driver, which blocks while a stream's queue is full.
  static void Pause(uint64_t tries) {
    if (tries < 64) return __builtin_ia32_pause();
    if (tries < 512) return std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }

  alignas(128) std::atomic<bool> locked_ = false;
};

// Guards the order of GPU work on all devices: queues, the uses of buffers, and free lists. Events
// are recorded and waited for under it, but nothing is launched, copied or allocated.
inline constinit SpinLock order_lock;
using OrderLock = std::unique_lock<SpinLock>;

}  // namespace weft::gpu

#endif  // WEFT_GPU_ORDER_LOCK_H_
