#include "weft/tools/common/watchdog.h"

#include <utility>

namespace weft::tools {

Watchdog::Watchdog(Clock::duration limit, std::function<void()> on_expiry)
    : limit_(limit),
      deadline_(Clock::now() + limit),
      thread_([this, on_expiry = std::move(on_expiry)] {
        if (AwaitExpiry()) on_expiry();
      }) {}

Watchdog::~Watchdog() {
  {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
  }
  stop_requested_.notify_one();
  thread_.join();
}

bool Watchdog::AwaitExpiry() {
  std::unique_lock lock(mutex_);
  while (!stop_requested_.wait_until(lock, deadline_.load(), [this] { return stopped_; })) {
    if (Clock::now() >= deadline_.load()) return true;
  }
  return false;
}

}  // namespace weft::tools
