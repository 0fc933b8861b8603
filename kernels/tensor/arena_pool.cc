#include "weft/kernels/tensor/arena_pool.h"

#include <new>
#include <utility>

#include "weft/internal/boundary.h"
#include "weft/kernels/tensor/arena_layout.h"

namespace weft::tensor {
namespace {

// An arena that grew for a spike is given up after this many uses of under a quarter of it.
constexpr size_t kSmallUsesBeforeShrinking = 1024;
constexpr size_t kLeastShrunkBytes = size_t{16} << 20;

}  // namespace

ArenaPool::Lease::Lease(ArenaPool& pool, size_t size) : pool_(pool) {
  if (const std::lock_guard lock(pool.mutex_); !pool.free_.empty()) {
    arena_ = std::move(pool.free_.back());
    pool.free_.pop_back();
  }
  const bool is_small = arena_.size >= kLeastShrunkBytes && size < arena_.size / 4;
  arena_.small_uses = is_small ? arena_.small_uses + 1 : 0;
  if (size <= arena_.size && arena_.small_uses < kSmallUsesBeforeShrinking) return;
  arena_ = {};
  size += -size % kArenaAlignment;
  arena_.memory.reset(
      static_cast<std::byte*>(internal::CheckAllocated(std::aligned_alloc(kArenaAlignment, size))));
  arena_.size = size;
}

ArenaPool::Lease::~Lease() {
  try {
    const std::lock_guard lock(pool_.mutex_);
    pool_.free_.push_back(std::move(arena_));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the arena is freed instead.
  }
}

}  // namespace weft::tensor
