#include "weft/host_context/nearest_name.h"

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace weft {
namespace {

// Only this much of a name is compared, which bounds the quadratic cost.
constexpr size_t kComparedLength = 96;

size_t EditDistance(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (lower(letter) == lower(b[j]) ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replaced, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string SuggestNearest(std::string_view name, std::span<const std::string_view> candidates) {
  if (candidates.empty()) return "";
  std::pair<size_t, std::string_view> best(SIZE_MAX, "");
  for (const std::string_view candidate : candidates) {
    best = std::min(
        best, {EditDistance(name.substr(0, kComparedLength), candidate.substr(0, kComparedLength)),
               candidate});
  }
  return "; did you mean '" + std::string(best.second) + "'?";
}

}  // namespace weft
