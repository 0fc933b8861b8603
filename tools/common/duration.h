// Lengths of time as text.
#ifndef WEFT_TOOLS_COMMON_DURATION_H_
#define WEFT_TOOLS_COMMON_DURATION_H_

#include <chrono>
#include <string>
#include <string_view>

#include "weft/status.h"

namespace weft::tools {

using Duration = std::chrono::duration<double, std::nano>;

// A positive number and a unit (ns, us, ms, s, m or h), up to a year. A bare number is seconds.
Result<Duration> ParseDuration(std::string_view text);

// For instance "250 ms": four significant digits, in the largest unit that fits.
std::string FormatDuration(Duration duration);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_COMMON_DURATION_H_
