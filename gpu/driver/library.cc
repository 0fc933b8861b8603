#include "weft/gpu/driver/library.h"

#include <dlfcn.h>

namespace weft::gpu {

Library::Library(const char* file, std::string_view what)
    : what_(what), handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr)
    throw StatusError({StatusCode::kUnavailable, what_ + " cannot be loaded: " + dlerror()});
}

void* Library::Address(const char* symbol) const {
  if (void* address = dlsym(handle_, symbol)) return address;
  throw StatusError({StatusCode::kUnavailable,
                     what_ + " is too old: weft needs CUDA 13, and it has no " + symbol});
}

}  // namespace weft::gpu
