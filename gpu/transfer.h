// Copies between the host and a GPU that block no thread. Each is part of `op`, and throws
// StatusError if it cannot start.
#ifndef WEFT_GPU_TRANSFER_H_
#define WEFT_GPU_TRANSFER_H_

#include "weft/async_value.h"
#include "weft/gpu.h"
#include "weft/gpu/device.h"

namespace weft::gpu {

// Its bytes, if it can be uploaded.
size_t UploadSize(const Tensor& tensor);

// Once the result is ready, `source` is no longer read.
AsyncValueRef<DeviceTensor> StartUpload(const ExecutionContext& op, const Tensor& source,
                                        Device& device);

// `is_sole` is as OpOperands::IsSole says.
AsyncValueRef<Tensor> StartDownload(const ExecutionContext& op, const DeviceTensor& source,
                                    bool is_sole);

// Ready once the GPU has written the tensor.
AsyncValueRef<Chain> StartWait(const ExecutionContext& op, const DeviceTensor& tensor);

// Uninitialised.
Tensor NewPinnedTensor(Device& device, DType dtype, const Shape& shape);

}  // namespace weft::gpu

#endif  // WEFT_GPU_TRANSFER_H_
