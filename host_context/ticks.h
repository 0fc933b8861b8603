// A clock cheap enough to read around single kernels.
#ifndef WEFT_HOST_CONTEXT_TICKS_H_
#define WEFT_HOST_CONTEXT_TICKS_H_

#include <cstdint>

namespace weft {

using Ticks = uint64_t;

inline Ticks Now() { return __builtin_ia32_rdtsc(); }

// Time-stamp counters run at 2 to 4 GHz. That is close enough for scheduling thresholds.
inline constexpr Ticks kTicksPerMicrosecond = 2500;

// Work that repays moving to another core, which costs about 1 us if that core is awake.
inline constexpr Ticks kWorthSharing = 5 * kTicksPerMicrosecond;

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_TICKS_H_
