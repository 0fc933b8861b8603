#ifndef WEFT_HOST_CONTEXT_DEADLINE_H_
#define WEFT_HOST_CONTEXT_DEADLINE_H_

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace weft {

using Deadline = std::chrono::steady_clock::time_point;

// One wait, which may also end early. On older C libraries the standard library converts the time
// to the system clock, where a distant one overflows and the wait would spin with the lock held.
inline void WaitUntil(std::condition_variable& condition, std::unique_lock<std::mutex>& lock,
                      Deadline deadline) {
  condition.wait_until(
      lock, std::min(deadline, std::chrono::steady_clock::now() + std::chrono::hours(24)));
}

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_DEADLINE_H_
