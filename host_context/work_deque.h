#ifndef WEFT_HOST_CONTEXT_WORK_DEQUE_H_
#define WEFT_HOST_CONTEXT_WORK_DEQUE_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "weft/abi.h"

namespace weft {

// One thread's ready tasks: a Chase-Lev deque of fixed size, with a private stack for the excess.
// The owner pushes and pops the newest; any thread may steal the oldest. It never allocates.
class WorkDeque {
 public:
  // Owner only.
  void Push(WeftTask* task) {
    if (overflow_ == nullptr && TryPush(task)) [[likely]]
      return;
    task->next = std::exchange(overflow_, task);
  }

  // Owner only. Null if it is empty.
  WeftTask* Pop() {
    if (overflow_ != nullptr) [[unlikely]]
      return PopOverflow();
    const int64_t last = bottom_.load(std::memory_order_relaxed) - 1;
    int64_t top = top_.load(std::memory_order_relaxed);
    if (top > last) return nullptr;
    WeftTask* task = At(last).load(std::memory_order_relaxed);
    // The only task is taken as a thief would take it, with one locked instruction.
    if (top == last) return top_.compare_exchange_strong(top, top + 1) ? task : nullptr;

    bottom_.store(last);
    top = top_.load();
    if (top < last) return task;
    const bool won = top == last && top_.compare_exchange_strong(top, top + 1);
    bottom_.store(last + 1, std::memory_order_release);
    return won ? task : nullptr;
  }

  // Null if it is empty or another thread won. `allowed()` is asked after the task has been chosen;
  // the deque cannot have been emptied and refilled between that and a successful steal.
  template <typename Predicate>
  WeftTask* Steal(Predicate allowed) {
    int64_t top = top_.load();
    if (top >= bottom_.load() || !allowed()) return nullptr;
    WeftTask* task = At(top).load(std::memory_order_relaxed);
    return top_.compare_exchange_strong(top, top + 1) ? task : nullptr;
  }

  // A hint, except to the owner.
  bool CanSteal() const {
    return top_.load(std::memory_order_relaxed) < bottom_.load(std::memory_order_relaxed);
  }
  // Owner only.
  bool empty() const { return !CanSteal() && overflow_ == nullptr; }

  // Changes whenever the oldest task leaves.
  int64_t oldest_position() const { return top_.load(std::memory_order_relaxed); }

 private:
  static constexpr uint64_t kCapacity = 1024;

  std::atomic<WeftTask*>& At(int64_t position) {
    return tasks_[static_cast<uint64_t>(position) % kCapacity];
  }

  bool TryPush(WeftTask* task) {
    const int64_t bottom = bottom_.load(std::memory_order_relaxed);
    if (bottom - top_.load(std::memory_order_acquire) == kCapacity) return false;
    At(bottom).store(task, std::memory_order_relaxed);
    bottom_.store(bottom + 1, std::memory_order_release);
    return true;
  }

  // Also fills the room that thieves have made.
  WeftTask* PopOverflow() {
    WeftTask* task = std::exchange(overflow_, overflow_->next);
    while (overflow_ != nullptr) {
      WeftTask* rest = overflow_->next;
      if (!TryPush(overflow_)) break;
      overflow_ = rest;
    }
    return task;
  }

  std::atomic<int64_t> top_ = 0;
  std::atomic<int64_t> bottom_ = 0;
  WeftTask* overflow_ = nullptr;
  std::array<std::atomic<WeftTask*>, kCapacity> tasks_{};
};

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_WORK_DEQUE_H_
