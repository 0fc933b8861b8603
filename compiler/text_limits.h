// Refuses text on which MLIR's parser would crash, overflow the stack, or take more than linear
// time or memory.
#ifndef WEFT_COMPILER_TEXT_LIMITS_H_
#define WEFT_COMPILER_TEXT_LIMITS_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace weft {

// Of brackets of all kinds, with each alias counted as what it stands for.
inline constexpr size_t kMaxTextDepth = 256;
// Of a number or an unquoted identifier.
inline constexpr size_t kMaxWordLength = 4096;
// Of an affine map or set, whose operators nest without brackets.
inline constexpr size_t kMaxAffineTokens = 1024;
// How many bytes longer than the whole text one alias may be, with the aliases in it written out.
inline constexpr size_t kMaxAliasGrowth = size_t{1} << 20;

struct PassedLimit {
  size_t offset;
  std::string message;
};

std::optional<PassedLimit> FindPassedLimit(std::string_view text);

}  // namespace weft

#endif  // WEFT_COMPILER_TEXT_LIMITS_H_
