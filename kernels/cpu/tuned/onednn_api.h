// oneDNN's C API. The library has 75 MB, so it is loaded only when a step first needs it.
#ifndef WEFT_KERNELS_CPU_TUNED_ONEDNN_API_H_
#define WEFT_KERNELS_CPU_TUNED_ONEDNN_API_H_

#include <memory>
#include <type_traits>

#include "oneapi/dnnl/dnnl.h"
#include "oneapi/dnnl/dnnl_debug.h"
#include "oneapi/dnnl/dnnl_threadpool.h"
#include "weft/host_context/library/dynamic_library.h"

#define WEFT_ONEDNN_FUNCTIONS(X)                      \
  X(dnnl_convolution_forward_primitive_desc_create)   \
  X(dnnl_deconvolution_forward_primitive_desc_create) \
  X(dnnl_engine_create)                               \
  X(dnnl_matmul_primitive_desc_create)                \
  X(dnnl_memory_create)                               \
  X(dnnl_memory_set_data_handle)                      \
  X(dnnl_memory_desc_clone)                           \
  X(dnnl_memory_desc_create_with_strides)             \
  X(dnnl_memory_desc_create_with_tag)                 \
  X(dnnl_memory_desc_destroy)                         \
  X(dnnl_memory_desc_equal)                           \
  X(dnnl_memory_desc_get_size)                        \
  X(dnnl_memory_destroy)                              \
  X(dnnl_primitive_attr_create)                       \
  X(dnnl_primitive_attr_set_fpmath_mode)              \
  X(dnnl_primitive_attr_set_scratchpad_mode)          \
  X(dnnl_primitive_create)                            \
  X(dnnl_primitive_desc_destroy)                      \
  X(dnnl_primitive_desc_query_md)                     \
  X(dnnl_primitive_destroy)                           \
  X(dnnl_primitive_execute)                           \
  X(dnnl_reorder_primitive_desc_create)               \
  X(dnnl_status2str)                                  \
  X(dnnl_stream_destroy)                              \
  X(dnnl_threadpool_interop_set_max_concurrency)      \
  X(dnnl_threadpool_interop_stream_create)

namespace weft::tensor::tuned {

struct OneDnnApi {
  WEFT_ONEDNN_FUNCTIONS(WEFT_DECLARE_FUNCTION)

  dnnl_engine_t engine = nullptr;
  // For every primitive: the caller gives the scratch memory, and f32 is never narrowed.
  dnnl_primitive_attr_t attributes = nullptr;
};

// Both throw StatusError.
const OneDnnApi& OneDnn();
void Check(dnnl_status_t status);

struct OneDnnDeleter {
  void operator()(dnnl_memory_t handle) const { OneDnn().dnnl_memory_destroy(handle); }
  void operator()(dnnl_memory_desc_t handle) const { OneDnn().dnnl_memory_desc_destroy(handle); }
  void operator()(dnnl_primitive_t handle) const { OneDnn().dnnl_primitive_destroy(handle); }
  void operator()(dnnl_primitive_desc_t handle) const {
    OneDnn().dnnl_primitive_desc_destroy(handle);
  }
  void operator()(dnnl_stream_t handle) const { OneDnn().dnnl_stream_destroy(handle); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, OneDnnDeleter>;

// Calls a function that makes an object.
template <typename Handle, typename... Parameters, typename... Arguments>
Owned<Handle> Create(dnnl_status_t (*create)(Handle*, Parameters...), Arguments... arguments) {
  Handle handle = nullptr;
  Check(create(&handle, arguments...));
  return Owned<Handle>(handle);
}

}  // namespace weft::tensor::tuned

#endif  // WEFT_KERNELS_CPU_TUNED_ONEDNN_API_H_
