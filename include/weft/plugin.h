// Makes a shared library a plugin, which `weft run --plugin` and LoadPlugin can load:
//
//   weft::Status Register(weft::KernelRegistry registry) { return registry.Add<&Add>("demo.add"); }
//   WEFT_PLUGIN(Register);
//
// A plugin links to nothing of weft's: it reaches the runtime through the table that it is handed.
// So it may use weft/kernel.h, weft/coroutine.h, weft/float16.h and the inline parts of
// weft/tensor.h, but not from a static initialiser, which runs before it has the table.
#ifndef WEFT_PLUGIN_H_
#define WEFT_PLUGIN_H_

#include "weft/abi.h"

// NOLINTBEGIN(modernize-*): this part is also C.
// What a plugin exports, under the name `weft_plugin`. The first two fields never move.
typedef struct WeftPlugin {
  size_t struct_size;
  uint32_t abi_version;  // WEFT_ABI_VERSION, which must equal the runtime's.
  size_t api_size;       // sizeof(WeftApi), which must not exceed the runtime's.
  // Called once for each host that loads the plugin, never concurrently. `api` lasts as long as the
  // process, and `registry` until the call returns. Hands over an error, or returns null.
  WeftError* (*register_kernels)(const WeftApi* api, WeftRegistry* registry);
} WeftPlugin;
// NOLINTEND(modernize-*)

#ifdef __cplusplus

#include "weft/kernel.h"  // IWYU pragma: export

namespace weft::internal {

WEFT_INTERNAL_BEGIN_HIDDEN
template <auto kRegister>
[[gnu::visibility("hidden")]] WeftError* EnterPlugin(const WeftApi* table,
                                                     WeftRegistry* registry) noexcept {
  // On a second load, kernels may be reading it.
  if (api != table) api = table;
  try {
    return Status(kRegister(KernelRegistry(registry))).Release();
  } catch (...) {
    return CurrentExceptionStatus().Release();
  }
}
WEFT_INTERNAL_END_HIDDEN

}  // namespace weft::internal

// Use once in a library, at global scope. `function` is a Status(KernelRegistry).
#define WEFT_PLUGIN(function)                                                                  \
  extern "C" WEFT_EXPORT const WeftPlugin weft_plugin = {sizeof(WeftPlugin), WEFT_ABI_VERSION, \
                                                         sizeof(WeftApi),                      \
                                                         &::weft::internal::EnterPlugin<function>}

#endif  // __cplusplus

#endif  // WEFT_PLUGIN_H_
