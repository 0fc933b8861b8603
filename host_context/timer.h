#ifndef WEFT_HOST_CONTEXT_TIMER_H_
#define WEFT_HOST_CONTEXT_TIMER_H_

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "weft/host_context/deadline.h"

namespace weft {

// Runs quick callbacks at given times, on one thread that starts with the first. Thread-safe.
class Timer {
 public:
  using Alarm = std::pair<Deadline, uint64_t>;

  ~Timer() { Stop(); }

  // Throws if it cannot start the thread.
  Alarm At(Deadline time, std::function<void()> callback);
  // Does not wait for a callback that has begun.
  void Cancel(const Alarm& alarm);

  // Joins the thread. No callback runs afterwards.
  void Stop();

 private:
  void Work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Alarm, std::function<void()>> alarms_;
  uint64_t alarms_set_ = 0;
  Deadline sleeping_until_ = Deadline::min();
  std::thread thread_;
  bool stopped_ = false;
};

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_TIMER_H_
