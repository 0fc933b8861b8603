// Checks and launches a module's functions. Everything here throws StatusError.
#ifndef WEFT_GPU_LAUNCH_H_
#define WEFT_GPU_LAUNCH_H_

#include <array>
#include <cstdint>
#include <span>

#include "weft/gpu/module.h"
#include "weft/gpu/work.h"

namespace weft::gpu {

// The grid's three extents, the block's three, and the bytes of dynamic shared memory.
using LaunchSizes = std::array<int64_t, 7>;

void CheckArgumentSizes(const DeviceFunction& function, std::span<const uint32_t> sizes);

[[noreturn]] void FailLaunch(const Work& work, const DeviceFunction& function,
                             const LaunchSizes& sizes, CUresult result);

inline bool AreInRange(const LaunchSizes& sizes) {
  const auto [grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes] = sizes;
  const int64_t bits = grid_x | grid_y | grid_z | block_x | block_y | block_z | shared_bytes;
  return static_cast<uint64_t>(bits) <= INT32_MAX;
}

// Whether it succeeds and does nothing. A size that is out of range is an error even with no
// blocks.
inline bool IsEmptyLaunch(const LaunchSizes& sizes) {
  return (sizes[0] == 0 || sizes[1] == 0 || sizes[2] == 0) && AreInRange(sizes);
}

// `arguments` has the address of each. A grid with no blocks launches nothing.
inline void Launch(const Work& work, const DeviceFunction& function, const LaunchSizes& sizes,
                   void** arguments) {
  const auto [grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes] = sizes;
  if (IsEmptyLaunch(sizes)) [[unlikely]]
    return;
  if (!AreInRange(sizes)) [[unlikely]]
    FailLaunch(work, function, sizes, CUDA_ERROR_INVALID_VALUE);
  const CUresult result =
      driver.cuLaunchKernel(function.handle, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                            shared_bytes, work.stream, arguments, nullptr);
  if (result != CUDA_SUCCESS) [[unlikely]]
    FailLaunch(work, function, sizes, result);
}

}  // namespace weft::gpu

#endif  // WEFT_GPU_LAUNCH_H_
