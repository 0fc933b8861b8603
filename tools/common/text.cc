#include "weft/tools/common/text.h"

#include <algorithm>

namespace weft::tools {

std::string Printable(std::string_view text) {
  std::string printable(text);
  std::ranges::replace_if(
      printable,
      [](unsigned char byte) {
        return (byte < ' ' && byte != '\t' && byte != '\n') || byte == 127;
      },
      '?');
  return printable;
}

std::string FormatPlace(const Location& place, std::string_view unknown) {
  std::string text(place.file.empty() ? unknown : place.file);
  if (place.file.empty() || place.line == 0) return text;
  return text + ":" + std::to_string(place.line) + ":" + std::to_string(place.column);
}

std::string Plural(size_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace weft::tools
