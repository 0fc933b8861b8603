// The families of tfrt.* kernels, each defined in the file of its name.
#ifndef WEFT_KERNELS_BASIC_FAMILIES_H_
#define WEFT_KERNELS_BASIC_FAMILIES_H_

#include "weft/kernels/kernel_adder.h"

namespace weft {

void AddArithmeticKernels(KernelAdder& kernels);
void AddCastKernels(KernelAdder& kernels);
void AddLogicKernels(KernelAdder& kernels);
void AddParallelKernels(KernelAdder& kernels);
void AddValueKernels(KernelAdder& kernels);

}  // namespace weft

#endif  // WEFT_KERNELS_BASIC_FAMILIES_H_
