// Everything needed to embed weft: make a HostContext, add kernels, load a Program, call it.
#ifndef WEFT_RUNTIME_H_
#define WEFT_RUNTIME_H_

// IWYU pragma: begin_exports
#include "weft/allocator.h"
#include "weft/async_value.h"
#include "weft/host_context.h"
#include "weft/kernel.h"
#include "weft/program.h"
#include "weft/request_context.h"
#include "weft/status.h"
// IWYU pragma: end_exports

namespace weft {

// Adds the tfrt.* kernels. Control flow needs none: it is part of the executor.
WEFT_EXPORT Status RegisterBasicKernels(KernelRegistry registry);

}  // namespace weft

#endif  // WEFT_RUNTIME_H_
