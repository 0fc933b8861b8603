// Where kernels get their buffers.
#ifndef WEFT_ALLOCATOR_H_
#define WEFT_ALLOCATOR_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "weft/abi.h"

namespace weft {

// Serves ExecutionContext::Allocate, from many threads at once. It is kept alive until the last
// buffer has been returned. Frames and async values come from the runtime's own pools instead.
class WEFT_EXPORT Allocator {
 public:
  virtual ~Allocator() = default;
  // Returns null if it cannot. `alignment` is a power of two.
  virtual void* Allocate(size_t size, size_t alignment) noexcept = 0;
  virtual void Deallocate(void* memory, size_t size, size_t alignment) noexcept = 0;
};

// The default: the C library's allocator.
WEFT_EXPORT std::shared_ptr<Allocator> MakeMallocAllocator();

// Counts what passes through it, so that a test can check that everything came back.
class WEFT_EXPORT LeakCheckAllocator final : public Allocator {
 public:
  struct Statistics {
    int64_t live_allocations = 0;
    int64_t live_bytes = 0;
    int64_t total_allocations = 0;
    int64_t peak_allocations = 0;
    int64_t peak_bytes = 0;
  };

  explicit LeakCheckAllocator(std::shared_ptr<Allocator> source = MakeMallocAllocator());

  void* Allocate(size_t size, size_t alignment) noexcept override;
  void Deallocate(void* memory, size_t size, size_t alignment) noexcept override;
  Statistics statistics() const;

 private:
  std::shared_ptr<Allocator> source_;
  std::atomic<int64_t> live_allocations_ = 0;
  std::atomic<int64_t> live_bytes_ = 0;
  std::atomic<int64_t> total_allocations_ = 0;
  std::atomic<int64_t> peak_allocations_ = 0;
  std::atomic<int64_t> peak_bytes_ = 0;
};

// Async values alive in this process. Exact only while no other thread makes or drops one.
WEFT_EXPORT int64_t LiveAsyncValueCount();

}  // namespace weft

#endif  // WEFT_ALLOCATOR_H_
