#include "weft/gpu/pinned_pool.h"

#include <algorithm>

#include <atomic>
#include <map>
#include <mutex>

#include "weft/gpu/buffer_pool.h"
#include "weft/gpu/completion.h"

namespace weft::gpu {
namespace {

struct Block {
  void* memory;
  Context* context;
};
using Blocks = std::multimap<size_t, Block>;  // By size.

class PinnedPool {
 public:
  static PinnedPool& Get() {
    static auto* const pool = new PinnedPool;
    return *pool;
  }

  size_t in_use() const { return in_use_; }

  // A block is a node of the map even while it is in use, so that freeing it allocates nothing.
  Blocks::node_type Take(Context& context, size_t size) {
    std::unique_lock lock(mutex_);
    Blocks::node_type block = free_.extract(size);
    if (block) free_bytes_ -= size;
    lock.unlock();
    if (!block) {
      ReleaseIfOverdue();
      Blocks made = {{size, {nullptr, &context}}};
      block = made.extract(size);
      const CurrentContext current(context);
      const OutsideCapture outside;
      context.Check(driver.cuMemHostAlloc(&block.mapped().memory, size, CU_MEMHOSTALLOC_PORTABLE),
                    "cuMemHostAlloc");
    }
    in_use_ += size;
    return block;
  }

  void Give(Blocks::node_type block) noexcept {
    const std::lock_guard lock(mutex_);
    const size_t size = block.key();
    in_use_ -= size;
    // Those that are free already may be of sizes that no longer come up.
    if (free_bytes_ + size > kPinnedBudget) ReleaseFreeBlocks();
    if (size > kPinnedBudget) return Release(size, block.mapped());
    free_bytes_ += size;
    free_.insert(std::move(block));
  }

  void Trim() {
    const std::lock_guard lock(mutex_);
    ReleaseFreeBlocks();
  }

 private:
  static void Release(size_t size, Block block) {
    ReleaseWhenIdle(*block.context, size,
                    [memory = block.memory] { driver.cuMemFreeHost(memory); });
  }
  void ReleaseFreeBlocks() {
    for (const auto& [size, block] : free_) Release(size, block);
    free_.clear();
    free_bytes_ = 0;
  }

  std::atomic<size_t> in_use_ = 0;
  std::mutex mutex_;
  Blocks free_;
  size_t free_bytes_ = 0;
};

struct Lease {
  Lease(Context& context, size_t size) : block(PinnedPool::Get().Take(context, size)) {}
  ~Lease() { PinnedPool::Get().Give(std::move(block)); }

  Blocks::node_type block;
};

}  // namespace

std::shared_ptr<void> AllocatePinnedBlock(Context& context, size_t size) {
  constexpr size_t kPage = 4096;
  auto lease = std::make_shared<Lease>(context, BlockSizeFor(std::max(size, kPage)));
  void* memory = lease->block.mapped().memory;
  return {std::move(lease), memory};
}

bool HasPinnedRoom(size_t size, size_t budget) {
  return PinnedPool::Get().in_use() + size <= budget;
}

void TrimPinnedPool() { PinnedPool::Get().Trim(); }

}  // namespace weft::gpu
