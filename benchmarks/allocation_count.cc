#include "weft/benchmarks/allocation_count.h"

#include <cstddef>

#include "weft/abi.h"

namespace {
thread_local int64_t allocations = 0;
}  // namespace

// Operator new comes through here too.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-*)
extern "C" void* __libc_malloc(size_t size);
extern "C" WEFT_EXPORT void* malloc(size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
// NOLINTEND(bugprone-reserved-identifier, readability-*)

int64_t weft::bench::AllocationCount() { return allocations; }
