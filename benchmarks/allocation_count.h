#ifndef WEFT_BENCHMARKS_ALLOCATION_COUNT_H_
#define WEFT_BENCHMARKS_ALLOCATION_COUNT_H_

#include <cstdint>

namespace weft::bench {

// How often this thread has called malloc, which a program that uses this has replaced.
int64_t AllocationCount();

}  // namespace weft::bench

#endif  // WEFT_BENCHMARKS_ALLOCATION_COUNT_H_
