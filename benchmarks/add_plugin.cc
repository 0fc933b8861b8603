#include <cstdint>

#include "weft/plugin.h"

namespace {

int32_t Add(int32_t a, int32_t b) {
  return static_cast<int32_t>(static_cast<uint32_t>(a) + static_cast<uint32_t>(b));
}

weft::Status Register(weft::KernelRegistry registry) { return registry.Add<&Add>("bench.add.i32"); }

}  // namespace

WEFT_PLUGIN(Register);
