// Kernels for trying out and testing programs. They are part of weft-testing, not of the runtime.
#ifndef WEFT_TEST_KERNELS_H_
#define WEFT_TEST_KERNELS_H_

#include "weft/abi.h"
#include "weft/kernel.h"
#include "weft/status.h"

namespace weft {

// Adds tfrt_test.*, tfrt_tutorial.* and the native_* functions.
WEFT_EXPORT Status RegisterTestKernels(KernelRegistry registry);

}  // namespace weft

#endif  // WEFT_TEST_KERNELS_H_
