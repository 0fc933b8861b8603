// The kernels that work on tensors and their shapes.
#ifndef WEFT_TENSOR_KERNELS_H_
#define WEFT_TENSOR_KERNELS_H_

#include "weft/abi.h"
#include "weft/kernel.h"
#include "weft/status.h"

namespace weft {

// Adds ts.*, tfrt_dht.* and tfrt_sht.*, and what the weft_tensor dialect compiles to.
WEFT_EXPORT Status RegisterTensorKernels(KernelRegistry registry);

}  // namespace weft

#endif  // WEFT_TENSOR_KERNELS_H_
