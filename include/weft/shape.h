// The extents of a tensor.
#ifndef WEFT_SHAPE_H_
#define WEFT_SHAPE_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ostream>
#include <span>
#include <string>

#include "weft/abi.h"
#include "weft/status.h"
#include "weft/types.h"

namespace weft {

// For instance "[4, 5]" or "[]".
inline std::string FormatList(std::span<const int64_t> numbers) {
  std::string text = "[";
  for (const int64_t number : numbers) {
    text.append(text.size() > 1 ? ", " : "").append(std::to_string(number));
  }
  return text + "]";
}

// Up to WEFT_MAX_RANK extents, none negative. It never allocates.
class Shape {
 public:
  // Rank 0, which has one element.
  Shape() = default;
  // These throw StatusError if there are too many extents or one is negative.
  Shape(std::initializer_list<int64_t> extents)
      : Shape(std::span(extents.begin(), extents.size())) {}
  explicit Shape(std::span<const int64_t> extents) : rank_(extents.size()) {
    if (rank_ > WEFT_MAX_RANK) {
      throw StatusError(
          {StatusCode::kInvalidArgument, "a shape may have " + std::to_string(WEFT_MAX_RANK) +
                                             " dimensions, but this has " + std::to_string(rank_)});
    }
    if (std::ranges::any_of(extents, [](int64_t extent) { return extent < 0; })) {
      throw StatusError({StatusCode::kInvalidArgument,
                         "the shape " + FormatList(extents) + " has a negative extent"});
    }
    std::ranges::copy(extents, extents_.begin());
  }

  size_t rank() const { return rank_; }
  std::span<const int64_t> extents() const { return {extents_.data(), rank_}; }

  // OUT_OF_RANGE if the product of the extents does not fit.
  Result<int64_t> ElementCount() const {
    if (std::ranges::count(extents(), 0) != 0) return 0;
    int64_t count = 1;
    for (const int64_t extent : extents()) {
      if (__builtin_mul_overflow(count, extent, &count)) {
        return Status(StatusCode::kOutOfRange,
                      "the number of elements in the shape " + ToString() + " overflows i64");
      }
    }
    return count;
  }

  std::string ToString() const { return FormatList(extents()); }
  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) {
    return out << shape.ToString();
  }
  friend bool operator==(const Shape&, const Shape&) = default;

 private:
  size_t rank_ = 0;
  std::array<int64_t, WEFT_MAX_RANK> extents_{};  // Zero past the rank.
};

}  // namespace weft

WEFT_DECLARE_TYPE(weft::Shape, "!ts.shape");

#endif  // WEFT_SHAPE_H_
