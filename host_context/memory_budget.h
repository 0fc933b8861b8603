#ifndef WEFT_HOST_CONTEXT_MEMORY_BUDGET_H_
#define WEFT_HOST_CONTEXT_MEMORY_BUDGET_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include "weft/allocator.h"

namespace weft {

// The buffers of one run. They may outlive the run and its host, so it keeps their allocator alive,
// and deletes itself once the run and the last buffer have gone. Thread-safe.
class MemoryBudget {
 public:
  MemoryBudget(std::shared_ptr<Allocator> allocator, size_t limit)
      : allocator_(std::move(allocator)), limit_(std::min(limit, SIZE_MAX / 4)) {}

  // Null if the buffers would pass the limit, or the allocator refuses. Only before EndRun().
  void* Allocate(size_t size, size_t alignment) noexcept {
    const size_t charge = ChargeFor(size);
    if (charge > limit_) return nullptr;
    const bool fits = held_.fetch_add(charge) - kRunShare + charge <= limit_;
    void* memory = fits ? allocator_->Allocate(size, alignment) : nullptr;
    if (memory == nullptr) held_ -= charge;
    return memory;
  }

  void Deallocate(void* memory, size_t size, size_t alignment) noexcept {
    allocator_->Deallocate(memory, size, alignment);
    Release(ChargeFor(size));
  }

  void EndRun() noexcept { Release(kRunShare); }

 private:
  static constexpr size_t kRunShare = 1;

  // An empty buffer must keep this alive too.
  static size_t ChargeFor(size_t size) { return std::max<size_t>(size, 1); }
  void Release(size_t bytes) {
    if (held_.fetch_sub(bytes) == bytes) delete this;
  }

  const std::shared_ptr<Allocator> allocator_;
  const size_t limit_;
  std::atomic<size_t> held_ = kRunShare;
};

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_MEMORY_BUDGET_H_
