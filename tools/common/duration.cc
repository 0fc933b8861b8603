#include "weft/tools/common/duration.h"

#include <array>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace weft::tools {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration length;
};
constexpr std::array<Unit, 6> kUnits = {
    {{"ns", 1ns}, {"us", 1us}, {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}}};

// Keeps a deadline far from the end of the clock's range.
constexpr Duration kLongest = std::chrono::years(1);

}  // namespace

Result<Duration> ParseDuration(std::string_view text) {
  double count = 0;
  const char* end = std::from_chars(text.begin(), text.end(), count).ptr;
  const std::string_view suffix = absl::StripAsciiWhitespace(std::string_view(end, text.end()));
  for (const Unit& unit : kUnits) {
    const Duration duration = count * unit.length;
    if (absl::EqualsIgnoreCase(suffix.empty() ? "s" : suffix, unit.name) && count > 0 &&
        duration <= kLongest) {
      return duration;
    }
  }
  return Status(StatusCode::kInvalidArgument,
                "expected a time such as 2s or 500ms, above 0 and at most a year, found '" +
                    std::string(text) + "'");
}

std::string FormatDuration(Duration duration) {
  Unit chosen = kUnits.front();
  for (const Unit& unit : kUnits) {
    if (duration >= unit.length) chosen = unit;
  }
  std::array<char, 32> digits;
  char* end = std::to_chars(digits.begin(), digits.end(), duration / chosen.length,
                            std::chars_format::general, 4)
                  .ptr;
  return std::string(digits.data(), end).append(" ").append(chosen.name);
}

}  // namespace weft::tools
