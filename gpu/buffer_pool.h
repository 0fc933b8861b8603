#ifndef WEFT_GPU_BUFFER_POOL_H_
#define WEFT_GPU_BUFFER_POOL_H_

#include <cstddef>
#include <map>
#include <vector>

#include "weft/gpu/buffer.h"

namespace weft::gpu {

class BufferPool;

// At least `size`, and from few enough sizes that blocks are often reused. `size` is below 2^63.
size_t BlockSizeFor(size_t size);

// The free blocks of one size, the last freed first.
struct FreeList {
  BufferPool* pool;
  size_t block_size;
  Buffer* first = nullptr;
};

// Reuses blocks in stream order: one that is freed may be taken again at once. Its methods need
// order_lock, and may throw StatusError.
class BufferPool {
 public:
  virtual ~BufferPool() = default;

  // A block that `queue` can write with no wait, if there is one or it is cheap to make one. It
  // may release `lock` meanwhile. With no queue, any block will do.
  BufferRef Take(size_t size, const Queue* queue, OrderLock& lock) {
    if (size != last_size_) {
      last_list_ = &ListFor(size);
      last_size_ = size;
    }
    FreeList& list = *last_list_;
    if (list.first != nullptr && queue != nullptr && list.first->IsFreeFor(*queue)) [[likely]]
      return Unlink(list, list.first);
    return TakeSlowly(list, queue, lock);
  }

  size_t free_bytes() const { return free_bytes_; }

 protected:
  // Called without the lock. Returns a block of `list`'s size. If there is no memory for it, it
  // returns null if `is_needed` is false, and otherwise throws.
  virtual Buffer* Grow(FreeList& list, bool is_needed) = 0;

  // A Buffer::destroy for blocks.
  static void Recycle(WeftGpuObject* object) noexcept;
  // Removes the free blocks whose uses are settled.
  std::vector<Buffer*> TakeAllFree();

 private:
  FreeList& ListFor(size_t size);
  BufferRef TakeSlowly(FreeList& list, const Queue* queue, OrderLock& lock);
  BufferRef Unlink(FreeList& list, Buffer*& link) {
    Buffer* block = std::exchange(link, link->next_free);
    free_bytes_ -= list.block_size;
    block->references = 1;
    block->address = block->start;
    return BufferRef::Adopt(block);
  }

  std::map<size_t, FreeList> lists_;
  size_t last_size_ = 0;
  FreeList* last_list_ = nullptr;
  size_t free_bytes_ = 0;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_BUFFER_POOL_H_
