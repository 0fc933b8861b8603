// Moves a KernelRunner's values to and from the GPU.
#ifndef WEFT_KERNEL_RUNNER_DEVICE_VALUES_H_
#define WEFT_KERNEL_RUNNER_DEVICE_VALUES_H_

#include <span>
#include <vector>

#include "weft/runtime.h"

namespace weft {

// `arguments`, with each Tensor uploaded where the kernel takes a DeviceTensor, or takes a Module
// and then any type. They go to the GPU of the first argument that is on one, or else to GPU 0.
Result<std::vector<AsyncValue>> UploadArguments(const WeftKernel& kernel,
                                                std::vector<AsyncValue> arguments);

bool AnyIsOnDevice(std::span<const AsyncValue> values);

// Returns once the GPUs have done the work of a call that gave `results`.
Status WaitForDevice(const HostContext& host, const RequestContext& request,
                     std::span<const AsyncValue> results);

}  // namespace weft

#endif  // WEFT_KERNEL_RUNNER_DEVICE_VALUES_H_
