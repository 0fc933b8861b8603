// Scalars as a person types them after --arg, and as `weft run` prints them. Each printed scalar
// parses back to the same value.
#ifndef WEFT_TOOLS_CLI_SCALAR_TEXT_H_
#define WEFT_TOOLS_CLI_SCALAR_TEXT_H_

#include <optional>
#include <string>
#include <string_view>

#include "weft/async_value.h"
#include "weft/status.h"
#include "weft/types.h"

namespace weft::tools {

// The element type that a program spells `type`, if it is one.
std::optional<DType> DTypeNamed(std::string_view type);

// The element type that `value` holds, if it holds one.
std::optional<DType> DTypeHeld(const AsyncValue& value);

// An error reads "expected <what>, found '<text>'".
Result<AsyncValue> ParseScalar(DType dtype, std::string_view text);

// Element `index` of an array of `dtype`. A float has the fewest digits that identify it.
std::string FormatScalar(DType dtype, const void* elements, size_t index = 0);

// `value` must hold `dtype`.
std::string FormatScalar(DType dtype, const AsyncValue& value);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_CLI_SCALAR_TEXT_H_
