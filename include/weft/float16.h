// Conversions between the 16-bit floats, Half and BFloat16, and the built-in arithmetic types.
#ifndef WEFT_FLOAT16_H_
#define WEFT_FLOAT16_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "weft/types.h"

namespace weft {

template <typename T>
concept Float16 = std::same_as<T, Half> || std::same_as<T, BFloat16>;

namespace internal {

template <Float16 T>
struct Float16Format {
  static constexpr int kFractionBits = std::is_same_v<T, Half> ? 10 : 7;
  static constexpr uint16_t kSign = 0x8000;
  static constexpr uint16_t kOne = 1 << kFractionBits;  // The implicit leading bit.
  static constexpr uint16_t kInfinity = kSign - kOne;
  // The smallest subnormal number is 2 to this power.
  static constexpr int kLeastExponent = std::is_same_v<T, Half> ? -24 : -133;

  // The bits nearest to `significand` times 2 to the power `exponent`.
  static constexpr uint16_t Round(uint64_t significand, int exponent) {
    if (significand == 0) return 0;
    const int width = static_cast<int>(std::bit_width(significand));
    const int last_place = std::max(exponent + width - 1 - kFractionBits, kLeastExponent);
    const int dropped = last_place - exponent;
    if (dropped > width) return 0;
    uint64_t kept = 0;
    if (dropped <= 0) {
      kept = significand << -dropped;
    } else {
      const uint64_t half = uint64_t{1} << (dropped - 1);
      const uint64_t rest = significand & (half | (half - 1));
      kept = significand / half / 2;
      kept += rest > half || (rest == half && kept % 2 == 1) ? 1 : 0;
    }
    // The leading bit of `kept`, and any carry out of it, add to the exponent field.
    const uint64_t bits = (static_cast<uint64_t>(last_place - kLeastExponent) * kOne) + kept;
    return static_cast<uint16_t>(std::min<uint64_t>(bits, kInfinity));
  }

  static constexpr T WithSign(bool negative, uint16_t magnitude) {
    return {static_cast<uint16_t>(negative ? magnitude | kSign : magnitude)};
  }
};

}  // namespace internal

// Exact, except that a NaN keeps only its sign.
template <Float16 T>
double ToDouble(T value) {
  using Format = internal::Float16Format<T>;
  const int bits = value.bits & ~Format::kSign;
  double magnitude = std::numeric_limits<double>::quiet_NaN();
  if (bits < Format::kInfinity) {
    const int scale = std::max((bits / Format::kOne) - 1, 0);
    magnitude = std::ldexp(bits - (scale * Format::kOne), Format::kLeastExponent + scale);
  } else if (bits == Format::kInfinity) {
    magnitude = std::numeric_limits<double>::infinity();
  }
  return (value.bits & Format::kSign) != 0 ? -magnitude : magnitude;
}

// The same number, in a type that has C++'s operators. A double is wide enough that computing in
// it and then rounding to 16 bits gives the correctly rounded sum, product or quotient.
template <typename T>
auto Widen(T value) {
  if constexpr (Float16<T>) {
    return ToDouble(value);
  } else {
    return value;
  }
}

// Rounds once, to nearest with ties to even: RoundTo<Half>(0.1). A NaN keeps only its sign.
template <Float16 T>
T RoundTo(double value) {
  using Format = internal::Float16Format<T>;
  const bool negative = std::signbit(value);
  if (std::isnan(value)) return Format::WithSign(negative, Format::kInfinity | (Format::kOne / 2));
  if (std::isinf(value)) return Format::WithSign(negative, Format::kInfinity);
  constexpr int kDigits = std::numeric_limits<double>::digits;
  int exponent = 0;
  const double significand = std::ldexp(std::frexp(std::abs(value), &exponent), kDigits);
  return Format::WithSign(negative,
                          Format::Round(static_cast<uint64_t>(significand), exponent - kDigits));
}

// A 64-bit integer that passed through a double would be rounded twice.
template <Float16 T, std::integral Integer>
T RoundTo(Integer value) {
  using Format = internal::Float16Format<T>;
  const auto bits = static_cast<uint64_t>(value);
  const bool negative = std::is_signed_v<Integer> && static_cast<int64_t>(bits) < 0;
  return Format::WithSign(negative, Format::Round(negative ? 0 - bits : bits, 0));
}

}  // namespace weft

#endif  // WEFT_FLOAT16_H_
