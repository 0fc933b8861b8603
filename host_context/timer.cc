#include "weft/host_context/timer.h"

namespace weft {

Timer::Alarm Timer::At(Deadline time, std::function<void()> callback) {
  const std::lock_guard lock(mutex_);
  const Alarm alarm(time, ++alarms_set_);
  if (stopped_) return alarm;
  if (!thread_.joinable()) thread_ = std::thread([this] { Work(); });
  alarms_.emplace(alarm, std::move(callback));
  if (time < sleeping_until_) changed_.notify_one();
  return alarm;
}

void Timer::Cancel(const Alarm& alarm) {
  decltype(alarms_)::node_type removed;  // Destroyed outside the lock.
  const std::lock_guard lock(mutex_);
  removed = alarms_.extract(alarm);
}

void Timer::Stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  std::thread thread = std::move(thread_);
  const auto dropped = std::exchange(alarms_, {});
  lock.unlock();
  changed_.notify_one();
  if (thread.joinable()) thread.join();
}

void Timer::Work() {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    const Deadline next = alarms_.empty() ? Deadline::max() : alarms_.begin()->first.first;
    if (next > std::chrono::steady_clock::now()) {
      sleeping_until_ = next;
      WaitUntil(changed_, lock, next);
      sleeping_until_ = Deadline::min();
      continue;
    }
    {
      const auto due = alarms_.extract(alarms_.begin());
      lock.unlock();
      due.mapped()();
    }
    lock.lock();
  }
}

}  // namespace weft
