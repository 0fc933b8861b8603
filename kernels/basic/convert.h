// What a cast means, for scalars and for the elements of tensors.
#ifndef WEFT_KERNELS_BASIC_CONVERT_H_
#define WEFT_KERNELS_BASIC_CONVERT_H_

#include <cmath>
#include <concepts>
#include <limits>
#include <type_traits>

#include "weft/kernels/basic/scalar.h"

namespace weft {

// Truncates. A number out of range gives the nearest limit, and NaN gives 0.
template <std::integral To>
To Saturate(double value) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  return static_cast<To>(value);
}

template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::is_same_v<To, bool>) {
    return Widen(value) != 0;
  } else if constexpr (std::integral<To> && !std::integral<From>) {
    return Saturate<To>(Widen(value));
  } else {
    return Narrow<To>(Widen(value));
  }
}

}  // namespace weft

#endif  // WEFT_KERNELS_BASIC_CONVERT_H_
