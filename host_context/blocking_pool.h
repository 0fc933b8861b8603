#ifndef WEFT_HOST_CONTEXT_BLOCKING_POOL_H_
#define WEFT_HOST_CONTEXT_BLOCKING_POOL_H_

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

#include "weft/abi.h"
#include "weft/host_context/task_list.h"

namespace weft {

// Threads for tasks that sleep. It starts one whenever none is free, up to a limit; further tasks
// wait in order. Thread-safe.
class BlockingPool {
 public:
  explicit BlockingPool(size_t max_threads) : max_threads_(max_threads) {}
  ~BlockingPool() { Stop(); }

  // Returns false, without taking the task, if the pool has stopped or cannot start any thread.
  bool TryEnqueue(WeftTask* task);

  // Lets the queued tasks run, then joins the threads.
  void Stop();

 private:
  void Work();

  const size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  TaskList tasks_;
  std::vector<std::thread> threads_;
  size_t busy_ = 0;
  bool stopped_ = false;
};

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_BLOCKING_POOL_H_
