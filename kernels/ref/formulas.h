// What each element-wise op does to one element, in a wide type.
#ifndef WEFT_KERNELS_REF_FORMULAS_H_
#define WEFT_KERNELS_REF_FORMULAS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "weft/kernels/ref/elements.h"
#include "weft/status.h"

namespace weft::tensor::ref {

// These two pass NaN on, and put -0 below +0.
template <typename Wide>
Wide Max(Wide a, Wide b) {
  if (std::is_floating_point_v<Wide> && a == b) return std::signbit(a) ? b : a;
  return a > b || a != a ? a : b;
}
template <typename Wide>
Wide Min(Wide a, Wide b) {
  if (std::is_floating_point_v<Wide> && a == b) return std::signbit(a) ? a : b;
  return a < b || a != a ? a : b;
}

// The minimum of no elements, and their maximum.
template <typename Wide>
Wide Highest(DType dtype) {
  if constexpr (std::is_floating_point_v<Wide>)
    return std::numeric_limits<Wide>::infinity();
  else
    return std::numeric_limits<Wide>::max() >> (64 - (8 * DTypeSize(dtype)));
}
template <typename Wide>
Wide Lowest(DType dtype) {
  return std::is_signed_v<Wide> ? -Highest<Wide>(dtype) - 1 : 0;
}

template <typename Wide>
Wide Add(Wide a, Wide b) {
  return static_cast<Wrapped<Wide>>(a) + b;
}
template <typename Wide>
Wide Subtract(Wide a, Wide b) {
  return static_cast<Wrapped<Wide>>(a) - b;
}
template <typename Wide>
Wide Multiply(Wide a, Wide b) {
  return static_cast<Wrapped<Wide>>(a) * b;
}
template <typename Wide>
Wide Negate(Wide a) {
  return -static_cast<Wrapped<Wide>>(a);
}
template <typename Wide>
bool IsNegative(Wide a) {
  if constexpr (std::is_signed_v<Wide>)
    return a < 0;
  else
    return false;
}

template <typename Wide>
Wide Divide(Wide a, Wide b) {
  if (std::is_integral_v<Wide> && b == 0)
    throw StatusError({StatusCode::kInvalidArgument, "division by zero"});
  return std::is_same_v<Wide, int64_t> && b == Wide(-1) ? Negate(a) : a / b;
}

// With the dividend's sign.
template <typename Wide>
Wide Remainder(Wide a, Wide b) {
  if constexpr (std::is_integral_v<Wide>)
    return Subtract(a, Multiply(Divide(a, b), b));
  else
    return std::fmod(a, b);
}

// With the divisor's sign.
template <typename Wide>
Wide Modulo(Wide a, Wide b) {
  const Wide rest = Remainder(a, b);
  if (rest == 0) return IsNegative(b) ? Negate<Wide>(0) : 0;
  return IsNegative(rest) == IsNegative(b) ? rest : rest + b;
}

template <typename Wide>
Wide Power(Wide base, Wide exponent) {
  if constexpr (std::is_integral_v<Wide>) {
    // The reciprocal is 0, 1 or -1, so only the exponent's lowest bit counts after that.
    if (IsNegative(exponent)) base = Divide<Wide>(1, base);
    Wide power = 1;
    for (uint64_t bits = exponent; bits != 0; bits >>= 1, base = Multiply(base, base)) {
      if ((bits & 1) != 0) power = Multiply(power, base);
    }
    return power;
  } else {
    return std::pow(base, exponent);
  }
}

template <typename Wide>
Wide ShiftLeft(Wide a, uint64_t count) {
  return count < 64 ? static_cast<uint64_t>(a) << count : 0;
}
template <typename Wide>
Wide ShiftRight(Wide a, uint64_t count) {
  return count < 64 ? a >> count : a >> 63 >> 1;
}

// Interpolation gives these weights to an element at `distance` from the point.
inline double LinearWeight(double distance) { return std::max(1 - std::abs(distance), 0.0); }
inline double CubicWeight(double distance, double a) {
  const double x = std::abs(distance);
  if (x <= 1) return ((((a + 2) * x) - (a + 3)) * x * x) + 1;
  return x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}

}  // namespace weft::tensor::ref

#endif  // WEFT_KERNELS_REF_FORMULAS_H_
