#include "weft/gpu/buffer.h"

#include <chrono>
#include <thread>
#include <utility>

namespace weft::gpu {

void Buffer::ThrowBlank() {
  throw StatusError({StatusCode::kFailedPrecondition,
                     "a GPU tensor is read, but nothing has written it since it was allocated"});
}

// A kernel may hand a tensor to another thread before it returns. Then the wait is short, unless
// that kernel in turn waits for the other thread.
void Buffer::Settle(const Queue* queue, bool writes, OrderLock& lock) const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (IsUnsettled(queue, writes)) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw StatusError({StatusCode::kFailedPrecondition,
                         "a GPU tensor is in use by another kernel that has not returned in 10 s"});
    }
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::microseconds(10));
    lock.lock();
  }
}

void Buffer::ForgetEndedForeignUses() {
  std::erase_if(foreign_uses, [](const auto& event) { return event->Query() == CUDA_SUCCESS; });
}

void Buffer::FollowForeignUses(Queue& queue) {
  ForgetEndedForeignUses();
  for (const std::shared_ptr<Event>& event : foreign_uses) {
    if (&event->context() != &queue.context()) queue.context().DependOn(event);
    queue.WaitFor(*event);
  }
}

void Buffer::AddForeignUse(std::shared_ptr<Event> event) {
  if (foreign_uses.size() == foreign_uses.capacity()) ForgetEndedForeignUses();
  foreign_uses.push_back(std::move(event));
}

}  // namespace weft::gpu
