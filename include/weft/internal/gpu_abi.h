// The binary boundary between GPU kernels and the runtime, in C. Authors use weft/gpu.h.
#ifndef WEFT_INTERNAL_GPU_ABI_H_
#define WEFT_INTERNAL_GPU_ABI_H_

// NOLINTBEGIN(modernize-*): this header is also C.
#include "weft/abi.h"

#ifdef __cplusplus
extern "C" {
#endif

// What CUstream, cudaStream_t and cublasLtHandle_t point to.
struct CUstream_st;
struct cublasLtContext;

// The head of a buffer or a module. `references` is accessed atomically.
typedef struct WeftGpuObject {
  uint32_t references;
  int32_t device;
  const WeftGpuApi* api;
  void (*destroy)(struct WeftGpuObject* self);
} WeftGpuObject;

// The head of one kernel's turn on a stream.
typedef struct WeftGpuWork {
  const WeftGpuApi* api;
  struct CUstream_st* stream;
  int32_t device;
} WeftGpuWork;

typedef struct WeftGpuLaunch {
  const char* kernel;
  size_t kernel_size;
  int64_t grid[3];
  int64_t block[3];
  int64_t shared_bytes;
  void** arguments;  // The address of each.
  const uint32_t* argument_sizes;
  size_t argument_count;
} WeftGpuLaunch;

// Nothing here throws. A function hands over an error, or returns null. Each buffer that it gives
// comes with a reference. All but the first are for the thread that began the work, until it ends.
struct WeftGpuApi {
  size_t struct_size;
  // Picks a stream for the op, and makes its device's context current.
  WeftError* (*begin)(const WeftOp* op, WeftFrame* frame, WeftGpuWork** work);
  void (*end)(WeftGpuWork* work);

  WeftError* (*allocate)(WeftGpuWork* work, size_t size, WeftGpuObject** buffer);
  // A buffer that the work may write, with the contents of `tensor`, a gpu::DeviceTensor.
  WeftError* (*make_writable)(WeftGpuWork* work, const void* tensor, WeftGpuObject** buffer);
  // Orders this thread's work after the buffer's writer.
  WeftError* (*address)(WeftGpuObject* buffer, int writes, void** address);
  WeftError* (*scratch)(WeftGpuWork* work, size_t size, void** address);
  WeftError* (*blas)(WeftGpuWork* work, struct cublasLtContext** handle);
  WeftError* (*launch)(WeftGpuWork* work, WeftGpuObject* module, const WeftGpuLaunch* launch);
  // The error, if any, that a CUresult or a cudaError_t from the call `what` stands for.
  WeftError* (*check)(WeftGpuWork* work, int code, const char* what);
};

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

#endif  // WEFT_INTERNAL_GPU_ABI_H_
