#ifndef WEFT_HOST_CONTEXT_REPLACE_FILE_H_
#define WEFT_HOST_CONTEXT_REPLACE_FILE_H_

#include <cstdio>
#include <filesystem>
#include <functional>

namespace weft {

// Gives `target` what `write` puts in a new file beside it, so that readers see all of that or
// none. On failure it leaves nothing behind, and returns false with the cause in errno.
bool ReplaceFile(const std::filesystem::path& target, const std::function<void(std::FILE*)>& write);

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_REPLACE_FILE_H_
