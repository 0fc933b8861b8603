#include "weft/kernels/cpu/families.h"
#include "weft/tensor_kernels.h"

namespace weft {

Status RegisterTensorKernels(KernelRegistry registry) {
  KernelAdder kernels(registry);
  AddShapeKernels(kernels);
  AddHostTensorKernels(kernels);
  AddGlueKernels(kernels);
  return kernels.status();
}

}  // namespace weft
