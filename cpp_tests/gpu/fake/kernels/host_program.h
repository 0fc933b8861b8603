// An image's source, compiled for the host and loaded.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_KERNELS_HOST_PROGRAM_H_
#define WEFT_CPP_TESTS_GPU_FAKE_KERNELS_HOST_PROGRAM_H_

#include "weft/cpp_tests/gpu/fake/kernels/image.h"
#include "weft/cpp_tests/gpu/fake/kernels/kernel_abi.h"

namespace weft::fake_cuda {

// Each has its own __device__ variables. What cannot be done throws std::runtime_error.
class HostProgram {
 public:
  explicit HostProgram(const Image& image);
  HostProgram(const HostProgram&) = delete;
  HostProgram& operator=(const HostProgram&) = delete;
  ~HostProgram();

  const ProgramExports& exports() const { return *exports_; }
  const KernelEntry& EntryOf(const KernelInfo& kernel) const;

 private:
  void* library_;
  const ProgramExports* exports_;
};

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_KERNELS_HOST_PROGRAM_H_
