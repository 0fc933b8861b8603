#include "weft/kernels/cpu/families.h"
#include "weft/kernels/tensor/core_kernels.h"
#include "weft/tensor_kernels.h"

namespace weft {

Status RegisterTensorKernels(KernelRegistry registry) {
  KernelAdder kernels(registry);
  AddShapeKernels(kernels);
  AddHostTensorKernels(kernels);
  AddGlueKernels(kernels);
  AddSequenceKernels(kernels);
  WEFT_RETURN_IF_ERROR(kernels.status());
  return tensor::AddCoreKernels(registry);
}

}  // namespace weft
