#include "weft/gpu/launch.h"

#include <string>

#include "absl/strings/str_cat.h"

namespace weft::gpu {

void CheckArgumentSizes(const DeviceFunction& function, std::span<const uint32_t> sizes) {
  const std::span wanted = function.parameter_sizes;
  if (sizes.size() != wanted.size()) {
    throw StatusError({StatusCode::kInvalidArgument,
                       absl::StrCat("the CUDA kernel '", function.name, "' has ", wanted.size(),
                                    wanted.size() == 1 ? " parameter" : " parameters",
                                    ", but is given ", sizes.size())});
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == wanted[i]) continue;
    throw StatusError(
        {StatusCode::kInvalidArgument,
         absl::StrCat("parameter ", i, " of the CUDA kernel '", function.name, "' has size ",
                      wanted[i], ", but its argument has size ", sizes[i])});
  }
}

void FailLaunch(const Work& work, const DeviceFunction& function, const LaunchSizes& sizes,
                CUresult result) {
  const std::span all = sizes;
  const std::string call = absl::StrCat(
      "launching '", function.name, "' with the grid ", FormatList(all.first(3)), ", the block ",
      FormatList(all.subspan(3, 3)), " and ", all[6], " bytes of shared memory");
  work.Fail(result, call.c_str());
}

}  // namespace weft::gpu
