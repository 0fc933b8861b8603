#include "weft/kernels/basic/families.h"
#include "weft/runtime.h"

namespace weft {

Status RegisterBasicKernels(KernelRegistry registry) {
  KernelAdder kernels(registry);
  AddValueKernels(kernels);
  AddArithmeticKernels(kernels);
  AddLogicKernels(kernels);
  AddCastKernels(kernels);
  AddParallelKernels(kernels);
  return kernels.status();
}

}  // namespace weft
