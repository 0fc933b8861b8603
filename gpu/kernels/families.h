// Each adds one file's weft_gpu.* kernels, or throws StatusError.
#ifndef WEFT_GPU_KERNELS_FAMILIES_H_
#define WEFT_GPU_KERNELS_FAMILIES_H_

#include "weft/kernel.h"

namespace weft::gpu {

void AddTensorKernels(KernelRegistry registry);
void AddModuleKernels(KernelRegistry registry);
void AddLaunchKernel(KernelRegistry registry);
void AddMatmulKernels(KernelRegistry registry);

}  // namespace weft::gpu

#endif  // WEFT_GPU_KERNELS_FAMILIES_H_
