#include "weft/host_context/blocking_pool.h"

#include <exception>
#include <utility>

namespace weft {

bool BlockingPool::TryEnqueue(WeftTask* task) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return false;
  if (busy_ + tasks_.size() >= threads_.size() && threads_.size() < max_threads_) {
    try {
      threads_.emplace_back([this] { Work(); });
    } catch (const std::exception&) {
      if (threads_.empty()) return false;  // Otherwise the task waits for a thread that exists.
    }
  }
  tasks_.Push(task);
  changed_.notify_one();
  return true;
}

void BlockingPool::Stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  std::vector<std::thread> threads = std::exchange(threads_, {});
  lock.unlock();
  changed_.notify_all();
  for (std::thread& thread : threads) thread.join();
}

void BlockingPool::Work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return stopped_ || !tasks_.empty(); });
    WeftTask* task = tasks_.Pop();
    if (task == nullptr) return;
    ++busy_;
    lock.unlock();
    task->run(task);
    lock.lock();
    --busy_;
  }
}

}  // namespace weft
