// NVRTC does not say which files it read, so this finds out from the text.
#ifndef WEFT_GPU_COMPILE_INCLUDES_H_
#define WEFT_GPU_COMPILE_INCLUDES_H_

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::gpu {

// The headers that `code` names as <x> and that lie in `folders`. Gives nothing if a compilation
// with `options` might read or look for any other file. Lines must end with LF.
std::optional<std::vector<std::filesystem::path>> IncludesWithin(
    std::span<const std::filesystem::path> folders, std::string_view code,
    std::span<const std::string> options);

}  // namespace weft::gpu

#endif  // WEFT_GPU_COMPILE_INCLUDES_H_
