#include "weft/host_context/worker.h"

namespace weft {
namespace {

constinit std::atomic<Worker*> all_workers = nullptr;

}  // namespace

Worker* Worker::Create() {
  auto* worker = new Worker;
  worker->next = all_workers.load();
  while (!all_workers.compare_exchange_weak(worker->next, worker)) {
  }
  return worker;
}

Worker* Worker::First() { return all_workers.load(); }

void Worker::Sleep(Deadline deadline) {
  std::unique_lock lock(mutex_);
  asleep.store(true);
  if (!wake_pending_) WaitUntil(woken_, lock, deadline);
  wake_pending_ = false;
  asleep.store(false);
}

void Worker::Wake() {
  {
    const std::lock_guard lock(mutex_);
    wake_pending_ = true;
  }
  woken_.notify_one();
}

}  // namespace weft
