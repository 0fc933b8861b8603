// Small pieces of the text that the programs print.
#ifndef WEFT_TOOLS_COMMON_TEXT_H_
#define WEFT_TOOLS_COMMON_TEXT_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "weft/status.h"

namespace weft::tools {

// Replaces what a terminal would obey rather than show.
std::string Printable(std::string_view text);

// "file:line:column", the file alone if the line is not known, or else `unknown`.
std::string FormatPlace(const Location& place, std::string_view unknown = "an unknown place");

// "1 use", "2 uses".
std::string Plural(size_t count, std::string_view noun);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_COMMON_TEXT_H_
