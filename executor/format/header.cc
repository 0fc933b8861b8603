#include "weft/executor/format/header.h"

#include <zlib.h>

#include <cstddef>
#include <cstring>

namespace weft {

uint32_t ComputeChecksum(std::string_view file) {
  const std::string_view covered = file.substr(offsetof(FileHeader, file_size));
  return static_cast<uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(covered.data()), covered.size()));
}

void SealFile(std::span<char> file) {
  const uint64_t size = file.size();
  std::memcpy(file.data() + offsetof(FileHeader, file_size), &size, sizeof(size));
  const uint32_t checksum = ComputeChecksum({file.data(), file.size()});
  std::memcpy(file.data() + offsetof(FileHeader, checksum), &checksum, sizeof(checksum));
}

}  // namespace weft
