#include "weft/allocator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "weft/host_context/thread_state.h"

namespace weft {
namespace {

class MallocAllocator final : public Allocator {
 public:
  void* Allocate(size_t size, size_t alignment) noexcept override {
    size = std::max<size_t>(size, 1);
    if (alignment <= alignof(std::max_align_t)) return std::malloc(size);
    void* memory = nullptr;
    if (!IsAlignedByHand(size, alignment))
      return posix_memalign(&memory, alignment, size) == 0 ? memory : nullptr;
    auto* block = static_cast<std::byte*>(
        size <= SIZE_MAX - alignment ? std::malloc(size + alignment) : nullptr);
    if (block == nullptr) return nullptr;
    memory = block + (alignment - (reinterpret_cast<uintptr_t>(block) % alignment));
    static_cast<void**>(memory)[-1] = block;
    return memory;
  }
  void Deallocate(void* memory, size_t size, size_t alignment) noexcept override {
    std::free(memory != nullptr && IsAlignedByHand(size, alignment)
                  ? static_cast<void**>(memory)[-1]
                  : memory);
  }

 private:
  // glibc's posix_memalign trims each block, which is then too small for the next of that size. So
  // the heap would grow to many times the size of the tensors that are alive.
  static bool IsAlignedByHand(size_t size, size_t alignment) {
    return size >= 4096 && alignment > alignof(std::max_align_t);
  }
};

void AddAndRaisePeak(std::atomic<int64_t>& live, int64_t amount, std::atomic<int64_t>& peak) {
  const int64_t now = live += amount;
  for (int64_t seen = peak.load(); seen < now && !peak.compare_exchange_weak(seen, now);) {
  }
}

}  // namespace

std::shared_ptr<Allocator> MakeMallocAllocator() { return std::make_shared<MallocAllocator>(); }

LeakCheckAllocator::LeakCheckAllocator(std::shared_ptr<Allocator> source)
    : source_(std::move(source)) {}

void* LeakCheckAllocator::Allocate(size_t size, size_t alignment) noexcept {
  void* memory = source_->Allocate(size, alignment);
  if (memory == nullptr) return nullptr;
  ++total_allocations_;
  AddAndRaisePeak(live_allocations_, 1, peak_allocations_);
  AddAndRaisePeak(live_bytes_, static_cast<int64_t>(size), peak_bytes_);
  return memory;
}

void LeakCheckAllocator::Deallocate(void* memory, size_t size, size_t alignment) noexcept {
  source_->Deallocate(memory, size, alignment);
  --live_allocations_;
  live_bytes_ -= static_cast<int64_t>(size);
}

LeakCheckAllocator::Statistics LeakCheckAllocator::statistics() const {
  return {live_allocations_, live_bytes_, total_allocations_, peak_allocations_, peak_bytes_};
}

int64_t LiveAsyncValueCount() { return ThreadState::CountLiveValues(); }

}  // namespace weft
