#ifndef WEFT_GPU_COMPILE_MODULE_SOURCE_H_
#define WEFT_GPU_COMPILE_MODULE_SOURCE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::gpu {

enum class ModuleFormat : uint8_t { kCuda, kPtx, kCubin };

struct ModuleSource {
  ModuleFormat format = ModuleFormat::kCuda;
  std::string_view code;
  // For messages. `#include "x.h"` looks in its folder, if it has one, or else the working folder.
  std::string name = {};
  std::vector<std::string> options = {};  // NVRTC's.
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_COMPILE_MODULE_SOURCE_H_
