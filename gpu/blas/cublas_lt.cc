#include "weft/gpu/blas/cublas_lt.h"

#include "absl/strings/str_cat.h"

namespace weft::gpu {
namespace {

CublasLt Load() {
  const Library library("libcublasLt.so.13", "the CUDA library cuBLASLt");
  CublasLt table;
  WEFT_BLAS_FUNCTIONS(WEFT_FIND_FUNCTION)
  return table;
}

StatusCode CodeOf(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_ALLOC_FAILED:
      return StatusCode::kResourceExhausted;
    case CUBLAS_STATUS_NOT_SUPPORTED:
    case CUBLAS_STATUS_ARCH_MISMATCH:
      return StatusCode::kUnimplemented;
    default:
      return StatusCode::kInternal;
  }
}

}  // namespace

const CublasLt& Blas() { return LoadOnce<&Load>(); }

void CheckBlas(cublasStatus_t status, std::string_view call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw StatusError(
      {CodeOf(status), absl::StrCat(call, " failed with ", Blas().cublasLtGetStatusName(status),
                                    ": ", Blas().cublasLtGetStatusString(status))});
}

}  // namespace weft::gpu
