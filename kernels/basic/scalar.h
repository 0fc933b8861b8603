// Lets one definition of an operation serve every scalar type.
#ifndef WEFT_KERNELS_BASIC_SCALAR_H_
#define WEFT_KERNELS_BASIC_SCALAR_H_

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/float16.h"

namespace weft {

// As Widen, but integer arithmetic on the result wraps.
template <typename T>
auto Wrapping(T value) {
  if constexpr (std::integral<T>) {
    return static_cast<std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>>(value);
  } else {
    return Widen(value);
  }
}

// Rounds or wraps `value` to a T.
template <typename T>
T Narrow(auto value) {
  if constexpr (Float16<T>) {
    return RoundTo<T>(value);
  } else {
    return static_cast<T>(value);
  }
}

// A kernel that applies a function object such as std::plus<> to two operands.
template <typename Operator>
struct BinaryOp {
  template <typename T>
  static T Run(T a, T b) {
    return Narrow<T>(Operator()(Wrapping(a), Wrapping(b)));
  }
};

}  // namespace weft

#endif  // WEFT_KERNELS_BASIC_SCALAR_H_
