// The families of tensor kernels, each defined in the file of its name.
#ifndef WEFT_KERNELS_CPU_FAMILIES_H_
#define WEFT_KERNELS_CPU_FAMILIES_H_

#include "weft/kernels/kernel_adder.h"
#include "weft/shape.h"
#include "weft/status.h"

namespace weft {

void AddGlueKernels(KernelAdder& kernels);
void AddHostTensorKernels(KernelAdder& kernels);
void AddSequenceKernels(KernelAdder& kernels);
void AddShapeKernels(KernelAdder& kernels);

// For kernels that have a rank in their name.
Status CheckRank(const Shape& shape, size_t rank);

}  // namespace weft

#endif  // WEFT_KERNELS_CPU_FAMILIES_H_
