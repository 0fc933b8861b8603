// Takes the fields of a file in order, and throws StatusError rather than read past its end.
#ifndef WEFT_TOOLS_NPY_BYTES_H_
#define WEFT_TOOLS_NPY_BYTES_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "weft/status.h"

namespace weft::tools {

static_assert(std::endian::native == std::endian::little);

[[noreturn, gnu::noinline]] inline void RefuseFile(std::string_view problem) {
  throw StatusError({StatusCode::kInvalidArgument, problem});
}

struct Bytes {
  std::string_view Take(uint64_t count) {
    if (count > rest.size()) RefuseFile("the file is truncated");
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  // A little-endian number of up to 8 bytes.
  uint64_t TakeNumber(size_t width) {
    uint64_t number = 0;
    std::memcpy(&number, Take(width).data(), width);
    return number;
  }

  std::string_view rest;
};

}  // namespace weft::tools

#endif  // WEFT_TOOLS_NPY_BYTES_H_
