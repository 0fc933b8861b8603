#ifndef WEFT_GPU_BLAS_HANDLE_H_
#define WEFT_GPU_BLAS_HANDLE_H_

#include "weft/gpu/context.h"

struct cublasLtContext;

namespace weft::gpu {

// The GPU's cuBLASLt handle, made on first need, even during a capture. It lasts as long as the
// process, and any thread may use it. Throws StatusError.
cublasLtContext* BlasHandleOf(const Context& context);

}  // namespace weft::gpu

#endif  // WEFT_GPU_BLAS_HANDLE_H_
