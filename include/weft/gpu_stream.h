// The parameter that makes a kernel a GPU kernel. Include weft/gpu.h.
#ifndef WEFT_GPU_STREAM_H_
#define WEFT_GPU_STREAM_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "weft/gpu_values.h"
#include "weft/internal/gpu_abi.h"
#include "weft/kernel.h"

namespace weft::gpu {

// A grid's size in blocks, or a block's in threads.
struct Extent {
  constexpr Extent(int64_t x = 1, int64_t y = 1, int64_t z = 1)  // NOLINT(*-explicit-*)
      : x(x), y(y), z(z) {}
  int64_t x, y, z;
};

struct LaunchConfig {
  Extent grid;
  Extent block;
  int64_t shared_bytes = 0;
};

// nvcc's Stream also asks the CUDA runtime for errors, so it must be a class of its own.
#ifdef __CUDACC__
inline namespace with_cuda_runtime {
#endif

// The CUDA stream on which a kernel queues its work. It is on the device of the kernel's first
// GPU operand, or else on GPU 0, and that device's primary context is current. The kernel must
// not wait for it. It is valid on the kernel's thread until the kernel returns, and its methods
// throw StatusError, which fails the op.
class Stream {
 public:
  class Scope;

  // For weft's own use.
  explicit Stream(WeftGpuWork* work) : work_(work) {}

  // As a cudaStream_t or a CUstream.
  operator CUstream_st*() const { return work_->stream; }  // NOLINT(*-explicit-*)
  int device() const { return work_->device; }

  // A new tensor, all of which the kernel must write.
  DeviceTensor Allocate(DType dtype, const Shape& shape) const {
    WeftGpuObject* buffer = nullptr;
    internal::ThrowIfError(
        work_->api->allocate(work_, DeviceTensor::ByteSize(dtype, shape), &buffer));
    return {internal::GpuRef<>::Adopt(buffer), dtype, shape};
  }

  // A tensor with the contents of `operand`, which the kernel may change. It has the operand's own
  // memory if the kernel takes that by reference and nothing else can read it; otherwise it is a
  // copy. Do not use `operand` afterwards.
  DeviceTensor Writable(const DeviceTensor& operand) const {
    WeftGpuObject* buffer = nullptr;
    internal::ThrowIfError(work_->api->make_writable(work_, &operand, &buffer));
    return {internal::GpuRef<>::Adopt(buffer), operand};
  }

  // Uninitialised device memory, aligned to 256 bytes, for the work that this kernel queues.
  void* Scratch(size_t bytes) const {
    void* address = nullptr;
    internal::ThrowIfError(work_->api->scratch(work_, bytes, &address));
    return address;
  }

  // The device's cublasLtHandle_t. Pass this stream and some Scratch() to each call.
  cublasLtContext* BlasHandle() const {
    cublasLtContext* handle = nullptr;
    internal::ThrowIfError(work_->api->blas(work_, &handle));
    return handle;
  }

  // Launches a kernel of `module`, after checking the arguments' sizes against its parameters.
  template <typename... Args>
  void Launch(const Module& module, std::string_view kernel, const LaunchConfig& config,
              Args... arguments) const {
    static_assert((std::is_trivially_copyable_v<Args> && ...),
                  "pass a tensor as its data() or mutable_data()");
    std::array<void*, sizeof...(Args)> addresses = {static_cast<void*>(&arguments)...};
    const std::array<uint32_t, sizeof...(Args)> sizes = {sizeof(Args)...};
    const WeftGpuLaunch launch = {kernel.data(),
                                  kernel.size(),
                                  {config.grid.x, config.grid.y, config.grid.z},
                                  {config.block.x, config.block.y, config.block.z},
                                  config.shared_bytes,
                                  addresses.data(),
                                  sizes.data(),
                                  sizes.size()};
    internal::ThrowIfError(work_->api->launch(work_, module.handle(), &launch));
  }

  // Throws unless `code`, the CUresult or cudaError_t of the call named `what`, is success.
  void Check(int code, const char* what) const {
    if (code != 0) internal::ThrowIfError(work_->api->check(work_, code, what));
  }

  WeftGpuWork* handle() const { return work_; }

 private:
  WeftGpuWork* work_;
};

// For weft's own use: holds the stream while the kernel runs.
class Stream::Scope {
 public:
  Scope(const WeftOp* op, WeftFrame* frame) : parameter(Begin(op, frame)) { (void)LastError(); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { parameter.work_->api->end(parameter.work_); }

  // A launch with <<<...>>> returns nothing, so its error is fetched here.
  void Check() const { parameter.Check(LastError(), "a call to the CUDA runtime"); }

  Stream parameter;

 private:
  static int LastError() {
#ifdef __CUDACC__
    return cudaGetLastError();
#else
    return 0;
#endif
  }

  static WeftGpuWork* Begin(const WeftOp* op, WeftFrame* frame) {
    const WeftGpuApi* gpu = internal::api->gpu(frame);
    if (gpu == nullptr) {
      throw StatusError(
          {StatusCode::kFailedPrecondition,
           "a CUDA kernel needs a host context that was given to RegisterGpuKernels"});
    }
    WeftGpuWork* work = nullptr;
    internal::ThrowIfError(gpu->begin(op, frame, &work));
    return work;
  }
};

#ifdef __CUDACC__
}  // namespace with_cuda_runtime
#endif

}  // namespace weft::gpu

namespace weft::internal {

template <>
inline constexpr Part kParameter<gpu::Stream> = {Role::kScoped};

}  // namespace weft::internal

#endif  // WEFT_GPU_STREAM_H_
