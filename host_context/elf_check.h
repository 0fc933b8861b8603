// Finds an ELF file that was cut short, before a loader that trusts its headers reads past its end.
#ifndef WEFT_HOST_CONTEXT_ELF_CHECK_H_
#define WEFT_HOST_CONTEXT_ELF_CHECK_H_

#include <cstdint>
#include <istream>

#include "weft/status.h"

namespace weft {

// What the loader reads: dlopen() only segments, and the CUDA driver sections too.
enum class ElfParts : uint8_t { kSegments, kSegmentsAndSections };

// Fails if one of `parts`, or its table, ends past the `size` bytes of `file`. A file that does not
// start with a 64-bit ELF header passes, and is left for the caller to describe.
Status CheckElfFits(std::istream& file, uint64_t size, ElfParts parts);

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_ELF_CHECK_H_
