#ifndef WEFT_GPU_COMPILE_DIGEST_H_
#define WEFT_GPU_COMPILE_DIGEST_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace weft::gpu {

inline constexpr size_t kDigestSize = 64;

// The BLAKE3 hash of a list, in hexadecimal. It depends on where each part ends, too.
std::string Digest(std::span<const std::string_view> parts);

}  // namespace weft::gpu

#endif  // WEFT_GPU_COMPILE_DIGEST_H_
