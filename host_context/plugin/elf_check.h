// Finds a library that was cut short, which would kill dlopen() with SIGBUS.
#ifndef WEFT_HOST_CONTEXT_PLUGIN_ELF_CHECK_H_
#define WEFT_HOST_CONTEXT_PLUGIN_ELF_CHECK_H_

#include <filesystem>

#include "weft/status.h"

namespace weft {

// Fails if a segment of the library at `path` ends past the end of the file. Any other fault, such
// as a missing file or one that is not ELF, is left for dlopen() to describe.
Status CheckSegmentsFit(const std::filesystem::path& path);

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_PLUGIN_ELF_CHECK_H_
