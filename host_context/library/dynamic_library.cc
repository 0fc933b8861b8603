#include "weft/host_context/library/dynamic_library.h"

#include <dlfcn.h>

namespace weft {

DynamicLibrary::DynamicLibrary(const char* file, std::string_view what, std::string_view needed)
    : what_(what), needed_(needed), handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr)
    throw StatusError({StatusCode::kUnavailable, what_ + " cannot be loaded: " + dlerror()});
}

void* DynamicLibrary::Address(const char* symbol) const {
  if (void* address = dlsym(handle_, symbol)) return address;
  throw StatusError({StatusCode::kUnavailable,
                     what_ + " is too old: weft needs " + needed_ + ", and it has no " + symbol});
}

}  // namespace weft
