#include "weft/gpu/compile/digest.h"

#include <array>
#include <cstdint>

#include "absl/strings/escaping.h"
#include "llvm-c/blake3.h"

namespace weft::gpu {

std::string Digest(std::span<const std::string_view> parts) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  for (const std::string_view part : parts) {
    const uint64_t size = part.size();
    llvm_blake3_hasher_update(&hasher, &size, sizeof(size));
    llvm_blake3_hasher_update(&hasher, part.data(), size);
  }
  std::array<char, kDigestSize / 2> hash;
  llvm_blake3_hasher_finalize(&hasher, reinterpret_cast<uint8_t*>(hash.data()), hash.size());
  return absl::BytesToHexString({hash.data(), hash.size()});
}

}  // namespace weft::gpu
