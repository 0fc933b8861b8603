#include "weft/gpu/buffer_pool.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace weft::gpu {
namespace {

// Reusing a block that another stream may still be using ties the two streams together. So the pool
// grows instead, until this many such blocks, or this many bytes of them, lie free.
constexpr size_t kMostBusyBlocks = 8;
constexpr size_t kMostBusyBytes = size_t{128} << 20;

}  // namespace

// Eight sizes to each doubling, up to steps of the GPU's page size.
size_t BlockSizeFor(size_t size) {
  const size_t step = std::clamp<size_t>(std::bit_floor(size) / 8, 512, size_t{2} << 20);
  return (size + step - 1) / step * step;
}

FreeList& BufferPool::ListFor(size_t size) {
  const size_t block_size = BlockSizeFor(size);
  return lists_.try_emplace(block_size, this, block_size).first->second;
}

BufferRef BufferPool::TakeSlowly(FreeList& list, const Queue* queue, OrderLock& lock) {
  for (bool may_grow = true;; may_grow = false) {
    Buffer** oldest = nullptr;
    size_t busy = 0;
    for (Buffer** link = &list.first; *link != nullptr && busy < kMostBusyBlocks;
         link = &(*link)->next_free) {
      if (queue == nullptr || (*link)->IsFreeFor(*queue)) return Unlink(list, *link);
      if ((*link)->IsUnsettled(queue, true)) continue;
      oldest = link;
      ++busy;
    }
    if (busy == kMostBusyBlocks || busy * list.block_size >= kMostBusyBytes ||
        (busy != 0 && !may_grow))
      return Unlink(list, *oldest);

    lock.unlock();
    Buffer* block = Grow(list, busy == 0);
    lock.lock();
    if (block != nullptr) return BufferRef::Adopt(block);
  }
}

void BufferPool::Recycle(WeftGpuObject* object) noexcept {
  auto* block = static_cast<Buffer*>(object);
  FreeList& list = *block->free_list;
  const OrderLock lock(order_lock);
  block->references = 0;
  block->next_free = std::exchange(list.first, block);
  list.pool->free_bytes_ += list.block_size;
}

std::vector<Buffer*> BufferPool::TakeAllFree() {
  std::vector<Buffer*> blocks;
  for (auto& [size, list] : lists_) {
    for (Buffer** link = &list.first; *link != nullptr;) {
      if ((*link)->IsUnsettled(nullptr, true)) {
        link = &(*link)->next_free;
        continue;
      }
      blocks.push_back(*link);
      Unlink(list, *link).Release();
    }
  }
  return blocks;
}

}  // namespace weft::gpu
