#ifndef WEFT_GPU_MODULE_H_
#define WEFT_GPU_MODULE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/gpu/driver/driver.h"
#include "weft/gpu_values.h"

namespace weft::gpu {

class Device;

// A `__global__` function, loaded and ready to launch.
struct DeviceFunction {
  CUfunction handle;
  std::string name;
  std::vector<uint32_t> parameter_sizes;
};

// What a Module refers to. It is immutable. Runs hold it until their work has been done.
struct LoadedModule : WeftGpuObject {
  // `image` is from ImageRecipe::Build. It blocks, and throws StatusError.
  static Module Load(Device& device, const std::string& image, std::string_view name);
  static const LoadedModule& Of(const Module& module) {
    return static_cast<const LoadedModule&>(*module.handle());
  }

  // Throws StatusError, with the nearest name, if there is none.
  const DeviceFunction& Find(std::string_view function_name) const;

  uint32_t serial;  // From 1. No two modules of the process have the same.
  std::string name;
  CUmodule handle;
  std::vector<DeviceFunction> functions;  // Sorted by name.
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_MODULE_H_
