// An attribute that was given to a KernelRunner. Not for direct use.
#ifndef WEFT_INTERNAL_RUNNER_ATTRIBUTE_H_
#define WEFT_INTERNAL_RUNNER_ATTRIBUTE_H_

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "weft/abi.h"
#include "weft/types.h"

namespace weft::internal {

// The type that a program has for a T. `long long` is as wide as int64_t, yet another C++ type.
template <typename T>
using ProgramType =
    std::conditional_t<std::is_same_v<T, long long>, int64_t,
                       std::conditional_t<std::is_same_v<T, unsigned long long>, uint64_t, T>>;

struct RunnerAttribute {
  template <typename T>
  static RunnerAttribute Of(const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      return {.kind = WEFT_ATTRIBUTE_STRING, .bytes = value};
    } else if constexpr (!std::is_same_v<T, ProgramType<T>>) {
      return Of<ProgramType<T>>(value);
    } else {
      static_assert(
          kIsUnboxed<T> && kDTypeOf<T> != WEFT_DTYPE_NONE,
          "an attribute is a std::string or a scalar: bool, a fixed-width integer, a float");
      return {.kind = WEFT_ATTRIBUTE_SCALAR, .dtype = kDTypeOf<T>, .bits = ToBits(value)};
    }
  }

  WeftAttributeKind kind = WEFT_ATTRIBUTE_UNIT;
  DType dtype = WEFT_DTYPE_NONE;
  uint64_t bits = 0;
  std::string bytes = {};  // A string, a dense value's elements, or the kernel that a function is.
  std::vector<int64_t> shape = {};
  std::vector<RunnerAttribute> elements = {};
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_RUNNER_ATTRIBUTE_H_
