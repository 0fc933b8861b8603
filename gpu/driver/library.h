// Loads NVIDIA's libraries at run time, so that one build runs with or without them.
#ifndef WEFT_GPU_DRIVER_LIBRARY_H_
#define WEFT_GPU_DRIVER_LIBRARY_H_

#include <string_view>

#include "weft/host_context/library/dynamic_library.h"  // IWYU pragma: export

namespace weft::gpu {

class Library : public DynamicLibrary {
 public:
  Library(const char* file, std::string_view what) : DynamicLibrary(file, what, "CUDA 13") {}
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_DRIVER_LIBRARY_H_
