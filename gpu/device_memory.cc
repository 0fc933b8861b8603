#include "weft/gpu/device_memory.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "weft/gpu/replayer.h"

namespace weft::gpu {
namespace {

// Free blocks of sizes that no longer come up are released once they exceed both this and the most
// that was ever in use.
constexpr size_t kLeastCache = size_t{256} << 20;

}  // namespace

DeviceMemory::DeviceMemory(Context& context, uint32_t queue_id, size_t limit)
    : context_(context), limit_(limit), queue_(context, queue_id, 0, Queue::Role::kReserved) {
  CUmemPoolProps properties = {};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, context.number()};
  const CurrentContext current(context);
  const OutsideCapture outside;
  context.Check(driver.cuMemPoolCreate(&pool_, &properties), "cuMemPoolCreate");
}

DeviceUsage DeviceMemory::Usage() const {
  const OrderLock lock(order_lock);
  return {.bytes_in_use = held_ - free_bytes(), .bytes_cached = free_bytes(), .byte_limit = limit_};
}

void DeviceMemory::ThrowOutOfMemory(size_t size) const {
  const DeviceUsage usage = Usage();
  throw StatusError({StatusCode::kResourceExhausted,
                     absl::StrCat("GPU ", context_.number(), " is out of memory: ", size,
                                  " bytes are needed, weft has ", usage.bytes_in_use,
                                  " in use, and its limit is ", usage.byte_limit)});
}

Buffer* DeviceMemory::TryAllocate(FreeList& list) {
  if (held_ + list.block_size > limit_) return nullptr;
  auto block = std::make_unique<Buffer>(Buffer::Kind::kOwn, context_.number(), &Recycle);
  OrderLock lock(order_lock);
  block->written = queue_.BeginTurn(false);
  lock.unlock();
  const CUresult result =
      driver.cuMemAllocFromPoolAsync(&block->start, list.block_size, pool_, queue_.stream());
  queue_.EndTurn(block->written.ticket);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  context_.Check(result, "cuMemAllocFromPoolAsync");
  held_ += list.block_size;
  block->address = block->start;
  block->free_list = &list;
  return block.release();
}

void DeviceMemory::ReleaseFreeBlocks() {
  OrderLock lock(order_lock);
  if (free_bytes() == 0) return;
  const Point here = queue_.BeginTurn(false);
  const absl::Cleanup end = [&] { queue_.EndTurn(here.ticket); };
  std::vector<Buffer*> blocks = TakeAllFree();
  const absl::Cleanup keep_the_rest = [&] {
    if (lock.owns_lock()) lock.unlock();
    std::ranges::for_each(blocks, &Recycle);
  };
  for (Buffer* block : blocks) block->Use(here, true);
  lock.unlock();
  for (; !blocks.empty(); blocks.pop_back()) {
    context_.Check(driver.cuMemFreeAsync(blocks.back()->start, queue_.stream()), "cuMemFreeAsync");
    has_unawaited_frees_ = true;
    held_ -= blocks.back()->free_list->block_size;
    delete blocks.back();
  }
}

Buffer* DeviceMemory::Grow(FreeList& list, bool is_needed) {
  CheckFits(list.block_size);
  const CurrentContext current(context_);
  const OutsideCapture outside;
  const std::lock_guard lock(mutex_);
  if (!is_needed) return TryAllocate(list);

  const DeviceUsage usage = Usage();
  most_in_use_ = std::max(most_in_use_, usage.bytes_in_use + list.block_size);
  if (usage.bytes_cached > std::max(kLeastCache, most_in_use_)) ReleaseFreeBlocks();
  if (Buffer* block = TryAllocate(list)) return block;
  ReleaseFreeBlocks();
  if (Buffer* block = TryAllocate(list)) return block;
  DropIdleGraphs(context_.number());
  ReleaseFreeBlocks();
  if (Buffer* block = TryAllocate(list)) return block;
  // The driver may need its frees to have happened before it can merge them. Waiting for that
  // blocks this thread, but only where the op would otherwise fail.
  if (has_unawaited_frees_ && held_ + list.block_size <= limit_) {
    has_unawaited_frees_ = false;
    AwaitFrees();
    if (Buffer* block = TryAllocate(list)) return block;
  }
  ThrowOutOfMemory(list.block_size);
}

void DeviceMemory::SetLimit(size_t limit) {
  limit_ = std::min<size_t>(limit, PTRDIFF_MAX);
  if (held_ > limit) Trim();
}

void DeviceMemory::Trim() {
  const CurrentContext current(context_);
  const OutsideCapture outside;
  DropIdleGraphs(context_.number());
  {
    const std::lock_guard lock(mutex_);
    ReleaseFreeBlocks();
    most_in_use_ = 0;
  }
  AwaitFrees();
}

void DeviceMemory::AwaitFrees() {
  context_.Check(driver.cuStreamSynchronize(queue_.stream()), "cuStreamSynchronize");
  context_.Check(driver.cuMemPoolTrimTo(pool_, 0), "cuMemPoolTrimTo");
}

}  // namespace weft::gpu
