#ifndef WEFT_HOST_CONTEXT_TASK_LIST_H_
#define WEFT_HOST_CONTEXT_TASK_LIST_H_

#include <cstddef>
#include <utility>

#include "weft/abi.h"

namespace weft {

// A first-in, first-out list that allocates nothing. Not thread-safe.
class TaskList {
 public:
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  void Push(WeftTask* task) {
    task->next = nullptr;
    (size_++ == 0 ? head_ : tail_->next) = task;
    tail_ = task;
  }

  // Null if it is empty.
  WeftTask* Pop() {
    if (empty()) return nullptr;
    --size_;
    return std::exchange(head_, head_->next);
  }

 private:
  WeftTask* head_ = nullptr;
  WeftTask* tail_ = nullptr;
  size_t size_ = 0;
};

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_TASK_LIST_H_
