#include "weft/executor/format/header.h"

#include <cstddef>
#include <cstring>

#include "llvm/Support/xxhash.h"

namespace weft {

uint32_t ComputeChecksum(std::string_view file) {
  return static_cast<uint32_t>(
      llvm::xxh3_64bits(llvm::StringRef(file.substr(offsetof(FileHeader, file_size)))));
}

void SealFile(std::span<char> file) {
  const uint64_t size = file.size();
  std::memcpy(file.data() + offsetof(FileHeader, file_size), &size, sizeof(size));
  const uint32_t checksum = ComputeChecksum({file.data(), file.size()});
  std::memcpy(file.data() + offsetof(FileHeader, checksum), &checksum, sizeof(checksum));
}

}  // namespace weft
