// A plugin of CUDA kernels, built by nvcc: see docs/gpu.md.
#include <cstdint>
#include <cub/device/device_scan.cuh>

#include "weft/gpu.h"
#include "weft/plugin.h"

namespace dsp {
namespace {

using weft::gpu::DeviceTensor;
using weft::gpu::Stream;

constexpr unsigned kThreads = 256;

unsigned BlocksFor(size_t count) { return (count + kThreads - 1) / kThreads; }

__global__ void ScaleElements(size_t count, float factor, const float* x, float* y) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] = factor * x[i];
}

DeviceTensor Scale(Stream stream, const DeviceTensor& x, float factor) {
  const DeviceTensor y = stream.Allocate(x.dtype(), x.shape());
  if (x.size() == 0) return y;
  ScaleElements<<<BlocksFor(x.size()), kThreads, 0, stream>>>(x.size(), factor, x.data<float>(),
                                                              y.mutable_data<float>());
  return y;
}

// It works in the operand's own memory if nothing else reads that.
DeviceTensor RunningSum(Stream stream, const DeviceTensor& x) {
  const DeviceTensor sums = stream.Writable(x);
  float* const data = sums.mutable_data<float>();
  size_t bytes = 0;
  const auto scan = [&](void* scratch) {
    stream.Check(cub::DeviceScan::InclusiveSum(scratch, bytes, data, data, sums.size(), stream),
                 "cub::DeviceScan::InclusiveSum");
  };
  scan(nullptr);  // This only sets `bytes`.
  scan(stream.Scratch(bytes));
  return sums;
}

weft::Status Register(weft::KernelRegistry registry) {
  return registry.Add({
      {"dsp.scale", weft::kKernel<&Scale>, WEFT_TRAIT_CAPTURABLE},
      {"dsp.running_sum", weft::kKernel<&RunningSum>, WEFT_TRAIT_CAPTURABLE},
  });
}

}  // namespace
}  // namespace dsp

WEFT_PLUGIN(dsp::Register);
