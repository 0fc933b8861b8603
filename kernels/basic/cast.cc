// Conversions between scalar types.
#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "weft/kernels/basic/convert.h"
#include "weft/kernels/basic/families.h"

namespace weft {
namespace {

struct Cast {
  template <typename From, typename To>
  static To Run(From value) {
    return Convert<To>(value);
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
