#ifndef WEFT_COMPILER_TARGET_LOADED_H_
#define WEFT_COMPILER_TARGET_LOADED_H_

#include <string>
#include <string_view>
#include <vector>

#include "weft/back_end.h"
#include "weft/host_context.h"

namespace weft::target {

// The extra back ends that are registered with `host`, for TargetParseOptions::back_ends.
inline std::vector<std::string> LoadedBackEnds(const HostContext& host) {
  std::vector<std::string> names;
  for (const WeftKernel* kernel : host.ListKernels()) {
    const std::string_view name = kernel->name;
    if (name.starts_with(kBackEndKernelPrefix))
      names.emplace_back(name.substr(kBackEndKernelPrefix.size()));
  }
  return names;
}

}  // namespace weft::target

#endif  // WEFT_COMPILER_TARGET_LOADED_H_
