// Modules and their kernels.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_DRIVER_MODULE_H_
#define WEFT_CPP_TESTS_GPU_FAKE_DRIVER_MODULE_H_

#include <memory>
#include <string>
#include <vector>

#include "weft/cpp_tests/gpu/fake/driver/context.h"
#include "weft/cpp_tests/gpu/fake/kernels/host_program.h"
#include "weft/cpp_tests/gpu/fake/kernels/image.h"

namespace weft::fake_cuda {

struct Module {
  using Handle = CUmodule;
  static constexpr const char* kKind = "module";

  Context& context;
  const Image image;
  std::vector<CUfunction> functions;  // One for each of the image's kernels.
  Clock launches;
  bool unloaded = false;
  // Compiled for the first launch. Only the device thread uses it.
  std::unique_ptr<HostProgram> program;
};

// For images that carry no source.
void ProvideSource(std::string source);

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_DRIVER_MODULE_H_
