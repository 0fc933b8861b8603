#include "weft/fuzz/bind.h"

#include <utility>

#include "weft/gpu.h"
#include "weft/runtime.h"
#include "weft/tensor_kernels.h"
#include "weft/test_kernels.h"

namespace weft {
namespace {

struct HostWithKernels : HostContext {
  HostWithKernels() : HostContext({.single_threaded_queue = true}) {
    for (const auto add :
         {RegisterBasicKernels, RegisterTestKernels, RegisterTensorKernels, RegisterGpuKernels}) {
      if (const Status status = add(kernels()); !status.ok()) throw StatusError(status);
    }
  }
};

}  // namespace

void Bind(std::string bytes) {
  static const HostWithKernels host;
  (void)Program::Load(host, std::move(bytes));
}

}  // namespace weft
