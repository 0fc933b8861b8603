#include "weft/kernels/print.h"

#include <array>
#include <charconv>
#include <limits>

namespace weft {
namespace {

std::string Format(double value, std::chars_format format) {
  constexpr int kDecimals = 6;
  // A sign, the digits of the largest double, a point and the decimals.
  std::array<char, std::numeric_limits<double>::max_exponent10 + 3 + kDecimals> text;
  return {text.data(), std::to_chars(text.begin(), text.end(), value, format, kDecimals).ptr};
}

}  // namespace

void PrintLine(std::initializer_list<std::string_view> parts, std::FILE* stream) {
  std::string line;
  for (const std::string_view part : parts) line += part;
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stream);
}

std::string FormatFixed(double value) { return Format(value, std::chars_format::fixed); }

std::string FormatScientific(double value) { return Format(value, std::chars_format::scientific); }

}  // namespace weft
