#ifndef WEFT_GPU_ORDER_LOCK_H_
#define WEFT_GPU_ORDER_LOCK_H_

#include <atomic>
#include <mutex>
#include <thread>

namespace weft::gpu {

// It costs one locked instruction where std::mutex costs two, and each launch takes it.
class SpinLock {
 public:
  void lock() {
    while (locked_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      for (int spins = 0; locked_.load(std::memory_order_relaxed); ++spins)
        spins < kSpinsBeforeYield ? __builtin_ia32_pause() : std::this_thread::yield();
    }
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  static constexpr int kSpinsBeforeYield = 64;
  alignas(128) std::atomic<bool> locked_ = false;
};

// Guards the order of GPU work on all devices: queues, the uses of buffers, and free lists. Events
// are recorded and waited for under it, but nothing is launched, copied or allocated.
inline constinit SpinLock order_lock;
using OrderLock = std::unique_lock<SpinLock>;

}  // namespace weft::gpu

#endif  // WEFT_GPU_ORDER_LOCK_H_
