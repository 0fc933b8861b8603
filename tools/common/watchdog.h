// Notices that time has run out, whatever the other threads are doing.
#ifndef WEFT_TOOLS_COMMON_WATCHDOG_H_
#define WEFT_TOOLS_COMMON_WATCHDOG_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace weft::tools {

// Calls `on_expiry` once, on a thread of its own, if `limit` passes after its construction or the
// last Restart(). The destructor stops it, or waits for `on_expiry` to return.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  Watchdog(Clock::duration limit, std::function<void()> on_expiry);
  ~Watchdog();

  // Wakes no thread, so it may be called between timed calls.
  void Restart() { deadline_ = Clock::now() + limit_; }

 private:
  // Returns false if it is stopped first.
  bool AwaitExpiry();

  const Clock::duration limit_;
  std::atomic<Clock::time_point> deadline_;
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace weft::tools

#endif  // WEFT_TOOLS_COMMON_WATCHDOG_H_
