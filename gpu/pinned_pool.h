// Page-locked host memory, which copies to and from every GPU at full speed and without blocking.
// The driver is slow to give it, so free blocks are kept. Thread-safe.
#ifndef WEFT_GPU_PINNED_POOL_H_
#define WEFT_GPU_PINNED_POOL_H_

#include <cstddef>
#include <memory>

#include "weft/gpu/context.h"

namespace weft::gpu {

// The system cannot page it out, so no more than this is kept free or used by choice.
inline constexpr size_t kPinnedBudget = size_t{2} << 30;

// Its holder must keep it until copies have ended. Throws StatusError if there is none.
std::shared_ptr<void> AllocatePinnedBlock(Context& context, size_t size);

// Whether another `size` bytes in use would stay within `budget`.
bool HasPinnedRoom(size_t size, size_t budget = kPinnedBudget);

// Hands the free blocks to ReleaseWhenIdle.
void TrimPinnedPool();

}  // namespace weft::gpu

#endif  // WEFT_GPU_PINNED_POOL_H_
