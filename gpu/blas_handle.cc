#include "weft/gpu/blas_handle.h"

#include <array>
#include <atomic>
#include <mutex>

#include "weft/gpu/blas/cublas_lt.h"
#include "weft/gpu/device.h"

namespace weft::gpu {

cublasLtContext* BlasHandleOf(const Context& context) {
  static constinit std::array<std::atomic<cublasLtHandle_t>, Device::kMaxDevices> handles = {};
  std::atomic<cublasLtHandle_t>& handle = handles[context.number()];
  if (cublasLtHandle_t known = handle.load(std::memory_order_acquire)) return known;

  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (handle == nullptr) {
    const CurrentContext current(context);
    const OutsideCapture may_allocate;
    cublasLtHandle_t created = nullptr;
    WEFT_CALL_BLAS(cublasLtCreate, &created);
    handle = created;
  }
  return handle;
}

}  // namespace weft::gpu
