// Conversions between scalar types.
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

#include "weft/kernels/basic/families.h"
#include "weft/kernels/basic/scalar.h"

namespace weft {
namespace {

// Truncates. A number out of range gives the nearest limit, and NaN gives 0.
template <std::integral To>
To Saturate(double value) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  return static_cast<To>(value);
}

struct Cast {
  template <typename From, typename To>
  static To Run(From value) {
    if constexpr (std::is_same_v<To, bool>) {
      return Widen(value) != 0;
    } else if constexpr (std::integral<To> && !std::integral<From>) {
      return Saturate<To>(Widen(value));
    } else {
      return Narrow<To>(Widen(value));
    }
  }
};

struct Bitcast {
  template <typename From, typename To>
  static To Run(From value) {
    return std::bit_cast<To>(value);
  }
};

[[gnu::noinline]] void AddConversion(KernelAdder& kernels, std::string_view name, DType from,
                                     DType to, Kernel kernel) {
  kernels.Add({name, ".", DTypeSuffix(from), "_to_", DTypeSuffix(to)}, kernel, WEFT_TRAIT_PURE);
}

template <typename Op, typename From, typename To>
void AddIfDifferent(KernelAdder& kernels, std::string_view name) {
  if constexpr (!std::is_same_v<From, To>) {
    AddConversion(kernels, name, kDTypeOf<From>, kDTypeOf<To>,
                  kKernel<&Op::template Run<From, To>>);
  }
}

template <typename Op, typename From, typename... Tos>
void AddFrom(KernelAdder& kernels, std::string_view name) {
  (AddIfDifferent<Op, From, Tos>(kernels, name), ...);
}

// Adds "name.A_to_B" for every two different types among Ts.
template <typename Op, typename... Ts>
void AddBetween(KernelAdder& kernels, std::string_view name, TypeList<Ts...> /*types*/) {
  (AddFrom<Op, Ts, Ts...>(kernels, name), ...);
}

}  // namespace

void AddCastKernels(KernelAdder& kernels) {
  AddBetween<Cast>(kernels, "tfrt.cast", kBool + kReals);
  AddBetween<Bitcast>(kernels, "tfrt.bitcast", TypeList<int16_t, Half, BFloat16>());
  AddBetween<Bitcast>(kernels, "tfrt.bitcast", TypeList<int32_t, float>());
  AddBetween<Bitcast>(kernels, "tfrt.bitcast", TypeList<int64_t, double>());
}

}  // namespace weft
