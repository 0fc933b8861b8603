// The one table through which weft calls cuBLASLt.
#ifndef WEFT_GPU_BLAS_CUBLAS_LT_H_
#define WEFT_GPU_BLAS_CUBLAS_LT_H_

#include <cublasLt.h>

#include <string_view>

#include "weft/gpu/driver/library.h"

#define WEFT_BLAS_FUNCTIONS(X)            \
  X(cublasLtCreate)                       \
  X(cublasLtGetStatusName)                \
  X(cublasLtGetStatusString)              \
  X(cublasLtMatmul)                       \
  X(cublasLtMatmulAlgoGetHeuristic)       \
  X(cublasLtMatmulDescCreate)             \
  X(cublasLtMatmulDescDestroy)            \
  X(cublasLtMatmulDescSetAttribute)       \
  X(cublasLtMatmulPreferenceCreate)       \
  X(cublasLtMatmulPreferenceDestroy)      \
  X(cublasLtMatmulPreferenceSetAttribute) \
  X(cublasLtMatrixLayoutCreate)           \
  X(cublasLtMatrixLayoutDestroy)          \
  X(cublasLtMatrixLayoutSetAttribute)

// Throws StatusError unless the call succeeds.
#define WEFT_CALL_BLAS(name, ...) \
  ::weft::gpu::CheckBlas(::weft::gpu::Blas().name(__VA_ARGS__), #name)

namespace weft::gpu {

struct CublasLt {
  WEFT_BLAS_FUNCTIONS(WEFT_DECLARE_FUNCTION)
};

// Loads the library, once. Throws StatusError if it is missing.
const CublasLt& Blas();

void CheckBlas(cublasStatus_t status, std::string_view call);

}  // namespace weft::gpu

#endif  // WEFT_GPU_BLAS_CUBLAS_LT_H_
