// Keeps the files that a program or model names inside its folder.
#ifndef WEFT_COMPILER_FOLDER_H_
#define WEFT_COMPILER_FOLDER_H_

#include <filesystem>
#include <string_view>

#include "weft/status.h"

namespace weft {

// The real path of the regular file `name`, which is relative to `folder`. With links followed it
// must be inside `folder`, or else inside `also_allowed`, which is a real path. Messages speak of
// "the `owner`'s folder", and do not name the file.
Result<std::filesystem::path> FindInside(const std::filesystem::path& folder,
                                         const std::filesystem::path& name, std::string_view owner,
                                         const std::filesystem::path& also_allowed = {});

}  // namespace weft

#endif  // WEFT_COMPILER_FOLDER_H_
