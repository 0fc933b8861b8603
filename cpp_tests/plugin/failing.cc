// A plugin that throws after it has added a kernel.
#include <stdexcept>

#include "weft/plugin.h"

namespace {

void Nothing() {}

weft::Status Register(weft::KernelRegistry registry) {
  WEFT_RETURN_IF_ERROR(registry.Add<&Nothing>("failing.nothing"));
  throw std::runtime_error("no licence file");
}

}  // namespace

WEFT_PLUGIN(Register);
