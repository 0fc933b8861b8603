#include "weft/host_context/nearest_name.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>

namespace weft {
namespace {

// Only this much of a name is compared, which bounds the quadratic cost.
constexpr size_t kComparedLength = 96;

// Swapping two neighbours is one edit.
size_t EditDistance(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i])) ==
           std::tolower(static_cast<unsigned char>(b[j]));
  };
  // For the prefixes of `a` that end with this letter, with the last, and with the one before.
  std::array<size_t, kComparedLength + 1> row{}, last{}, before{};
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    before = std::exchange(last, row);
    row[0] = i + 1;
    for (size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({last[j] + (same(i, j) ? 0 : 1), row[j] + 1, last[j + 1] + 1});
      if (i > 0 && j > 0 && same(i, j - 1) && same(i - 1, j)) {
        row[j + 1] = std::min(row[j + 1], before[j - 1] + 1);
      }
    }
  }
  return row[b.size()];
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
