// CUDA kernels, and the GPUs that they run on. A GPU kernel is a plain function with a Stream:
//
//   gpu::DeviceTensor Scale(gpu::Stream stream, const gpu::DeviceTensor& x, float factor);
//
// Register it with WEFT_TRAIT_CAPTURABLE if the work that it queues, and its results, depend only
// on its scalars and attributes and on its tensors' types and shapes. It may then be replayed in a
// CUDA graph without being called.
//
// The functions below are in the runtime's library, so a plugin cannot call them. Any thread may.
// The driver is loaded on first need, and all of a process's host contexts share its GPUs.
#ifndef WEFT_GPU_H_
#define WEFT_GPU_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

// IWYU pragma: begin_exports
#include "weft/gpu_stream.h"
#include "weft/gpu_values.h"
#include "weft/kernel.h"
#include "weft/tensor.h"
// IWYU pragma: end_exports

namespace weft {

// Adds weft_gpu.*, and lets the host's other kernels take a gpu::Stream. It needs no GPU.
WEFT_EXPORT Status RegisterGpuKernels(KernelRegistry registry);

namespace gpu {

struct DeviceInfo {
  std::string name;
  int architecture;  // 90 for sm_90.
  int multiprocessors;
  size_t memory_bytes;
};

// By device number. With no usable GPU, it is an error that gives the cause.
WEFT_EXPORT Result<std::vector<DeviceInfo>> ListDevices();

// These three block, so they are not for kernels. A fault of the GPU is their error.
WEFT_EXPORT Result<DeviceTensor> Upload(const Tensor& tensor, int device = 0);
WEFT_EXPORT Result<Tensor> Download(const DeviceTensor& tensor);
// Returns once the GPU has written the tensor.
WEFT_EXPORT Status Wait(const DeviceTensor& tensor);

// An uninitialised host tensor in page-locked memory, which uploads with no copy in between.
WEFT_EXPORT Result<Tensor> AllocatePinned(DType dtype, const Shape& shape);

// Device memory that belongs to the embedder.
struct ForeignMemory {
  void* data;
  DType dtype;
  Shape shape;
  // weft uses the memory after the work that is queued on this stream now. Null is CUDA's legacy
  // default stream. It must not be capturing.
  CUstream_st* stream = nullptr;
  // If set, an op that writes the tensor always does so in this memory, so the program must order
  // its readers before that op. If not, such an op works on a copy.
  bool writable = false;
  // Dropped once the tensor has gone and weft's work on the memory has ended.
  std::shared_ptr<void> owner = nullptr;
};

// A tensor over the embedder's memory. No two that are in use may overlap if one is writable.
// To have the memory back, call Wait or Lend: for such a tensor they also wait for its readers.
WEFT_EXPORT Result<DeviceTensor> Borrow(ForeignMemory memory);

// Makes `stream` wait for the tensor, without blocking the host, and gives its address. The memory
// may be read by any work that is queued on `stream` before the last copy of the pointer goes.
// The stream must last until then, and not be capturing.
WEFT_EXPORT Result<std::shared_ptr<const void>> Lend(const DeviceTensor& tensor,
                                                     CUstream_st* stream);

struct DeviceUsage {
  size_t bytes_in_use;  // By tensors, and by the graphs that are kept for replay.
  size_t bytes_cached;  // Free, and kept for reuse.
  size_t byte_limit;
  uint64_t graphs_captured;
  uint64_t graphs_replayed;
};
WEFT_EXPORT Result<DeviceUsage> GetUsage(int device = 0);

// Caps what weft holds on a GPU, which by default is all that the driver will give.
WEFT_EXPORT Status SetMemoryLimit(size_t bytes, int device = 0);
// Drops the kept graphs, and gives free device and page-locked memory back to the driver. It blocks
// until the GPUs have finished with that memory.
WEFT_EXPORT Status TrimMemory();

// Whether calls that start from now on may capture graphs, as they do by default. During a capture,
// CUDA fails any thread's call that waits for the whole GPU, such as cudaDeviceSynchronize.
WEFT_EXPORT void AllowGraphCapture(bool allowed);

}  // namespace gpu
}  // namespace weft

#endif  // WEFT_GPU_H_
