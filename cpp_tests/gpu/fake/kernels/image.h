// Reads cubins and PTX, and lets them carry the source that they were compiled from.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_KERNELS_IMAGE_H_
#define WEFT_CPP_TESTS_GPU_FAKE_KERNELS_IMAGE_H_

#include <cstddef>
#include <string>
#include <vector>

#include "weft/cpp_tests/gpu/fake/kernels/kernel_abi.h"

namespace weft::fake_cuda {

struct Parameter {
  size_t offset, size;
};

struct KernelInfo {
  std::string name;
  std::vector<Parameter> parameters;
  size_t shared_bytes = 0;
  unsigned max_threads = kMaxThreadsPerBlock;
};

struct Image {
  std::vector<KernelInfo> kernels;
  // Empty if the image carries none.
  std::string source;
  std::vector<std::string> preprocessor_flags;
};

struct BadImage {
  int result;  // A CUresult.
  std::string log;
};

// Like the real driver, it trusts the image's tables to lie inside it. Throws BadImage.
Image ReadImage(const char* bytes, int architecture);

// `image` is a cubin, or PTX with its null character. It stays valid for a real driver.
void AttachSource(std::string& image, const std::string& source,
                  const std::vector<std::string>& preprocessor_flags);

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_KERNELS_IMAGE_H_
