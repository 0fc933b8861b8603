// The one table through which weft calls the CUDA driver.
#ifndef WEFT_GPU_DRIVER_DRIVER_H_
#define WEFT_GPU_DRIVER_DRIVER_H_

#include <cuda.h>

#include <cstddef>
#include <string_view>

#include "weft/gpu/driver/library.h"
#include "weft/status.h"

#define WEFT_DRIVER_FUNCTIONS(X) \
  X(cuCtxGetCurrent)             \
  X(cuCtxPopCurrent)             \
  X(cuCtxPushCurrent)            \
  X(cuCtxSetCurrent)             \
  X(cuDeviceGet)                 \
  X(cuDeviceGetAttribute)        \
  X(cuDeviceGetCount)            \
  X(cuDeviceGetName)             \
  X(cuDevicePrimaryCtxRetain)    \
  X(cuDeviceTotalMem)            \
  X(cuDriverGetVersion)          \
  X(cuEventCreate)               \
  X(cuEventDestroy)              \
  X(cuEventElapsedTime)          \
  X(cuEventQuery)                \
  X(cuEventRecord)               \
  X(cuEventSynchronize)          \
  X(cuFuncGetAttribute)          \
  X(cuFuncGetName)               \
  X(cuFuncGetParamInfo)          \
  X(cuFuncLoad)                  \
  X(cuFuncSetAttribute)          \
  X(cuGetErrorName)              \
  X(cuGetErrorString)            \
  X(cuGraphDestroy)              \
  X(cuGraphExecDestroy)          \
  X(cuGraphInstantiate)          \
  X(cuGraphLaunch)               \
  X(cuInit)                      \
  X(cuLaunchKernel)              \
  X(cuMemAllocFromPoolAsync)     \
  X(cuMemFreeAsync)              \
  X(cuMemFreeHost)               \
  X(cuMemHostAlloc)              \
  X(cuMemPoolCreate)             \
  X(cuMemPoolTrimTo)             \
  X(cuMemcpyDtoDAsync)           \
  X(cuMemcpyDtoHAsync)           \
  X(cuMemcpyHtoDAsync)           \
  X(cuMemcpyPeerAsync)           \
  X(cuMemsetD16Async)            \
  X(cuMemsetD32Async)            \
  X(cuMemsetD8Async)             \
  X(cuModuleEnumerateFunctions)  \
  X(cuModuleGetFunctionCount)    \
  X(cuModuleLoadDataEx)          \
  X(cuModuleUnload)              \
  X(cuPointerGetAttributes)      \
  X(cuStreamBeginCapture)        \
  X(cuStreamCreate)              \
  X(cuStreamDestroy)             \
  X(cuStreamEndCapture)          \
  X(cuStreamIsCapturing)         \
  X(cuStreamSynchronize)         \
  X(cuStreamWaitEvent)           \
  X(cuThreadExchangeStreamCaptureMode)

namespace weft::gpu {

struct Driver {
  WEFT_DRIVER_FUNCTIONS(WEFT_DECLARE_FUNCTION)
};

// Filled in by LoadDriver. Whoever has a Device knows that this has happened.
extern constinit Driver driver;

// Loads and starts the driver, once. Throws StatusError if it is missing or too old, or has no GPU.
void LoadDriver();

// For instance "cuInit failed with CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected".
Status DriverError(CUresult result, std::string_view call);

// Whether the error leaves its context unusable for the rest of the process.
bool IsFault(CUresult result);

// What the driver knows of an address. For ordinary host memory, all is 0.
struct PointerFacts {
  unsigned type = 0;  // A CUmemorytype.
  int device = 0;
  size_t bytes_from_here = 0;  // To the end of its allocation.
};
PointerFacts DescribePointer(const void* pointer);

}  // namespace weft::gpu

#endif  // WEFT_GPU_DRIVER_DRIVER_H_
