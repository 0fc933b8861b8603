// Built twice, into plugins whose types and functions have the same names but differ.
#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "weft/plugin.h"

// NOLINTBEGIN(misc-use-internal-linkage): the clash of names is what is tested.
struct Counters {
  std::array<int32_t, COUNT> values;
};

// The size that the runtime would allocate for this library's type, and the one that it needs.
std::pair<uint32_t, uint32_t> Sizes() { return {weft::TypeOf<Counters>()->size, sizeof(Counters)}; }

weft::Status Register(weft::KernelRegistry registry) {
  return registry.Add<&Sizes>("twin.sizes" + std::to_string(COUNT));
}
// NOLINTEND(misc-use-internal-linkage)

WEFT_PLUGIN(Register);
