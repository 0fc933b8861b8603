// Sums, products, quotients, minima and maxima.
#include <cmath>
#include <concepts>
#include <functional>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/kernels/basic/families.h"
#include "weft/kernels/basic/scalar.h"

namespace weft {
namespace {

[[gnu::cold, gnu::noinline]] Status DivideByZero() {
  return {StatusCode::kInternal, "Divide by zero"};
}

[[gnu::cold, gnu::noinline]] Status QuotientOverflow(int64_t dividend, DType dtype) {
  return {StatusCode::kInternal, "Integer overflow: " + std::to_string(dividend) +
                                     " / -1 does not fit in " + std::string(DTypeName(dtype))};
}

[[gnu::cold, gnu::noinline]] Status StepIsNotPositive(int64_t step) {
  return {StatusCode::kInvalidArgument,
          "a loop's step must be 1 or more, but is " + std::to_string(step)};
}

template <std::integral T>
Status CheckDivision(T a, T b) {
  if (b == 0) return DivideByZero();
  if constexpr (std::is_signed_v<T>) {
    if (a == std::numeric_limits<T>::min() && b == -1) return QuotientOverflow(a, kDTypeOf<T>);
  }
  return {};
}

struct Negate {
  template <typename T>
  static T Run(T a) {
    return Narrow<T>(-Wrapping(a));
  }
};

struct DivideIntegers {
  template <typename T>
  static Result<std::pair<T, T>> Run(T a, T b) {
    WEFT_RETURN_IF_ERROR(CheckDivision(a, b));
    return std::pair(static_cast<T>(a / b), static_cast<T>(a % b));
  }
};

struct DivideFloats {
  template <typename T>
  static Result<T> Run(T a, T b) {
    if (Widen(b) == decltype(Widen(b))()) return DivideByZero();
    return BinaryOp<std::divides<>>::Run(a, b);
  }
};

struct IntegerRemainder {
  template <typename T>
  static Result<T> Run(T a, T b) {
    WEFT_RETURN_IF_ERROR(CheckDivision(a, b));
    return static_cast<T>(a % b);
  }
};

struct FloatRemainder {
  template <typename T>
  static T Run(T a, T b) {
    return Narrow<T>(std::fmod(Widen(a), Widen(b)));
  }
};

// The step of an scf.for.
struct LoopStep {
  template <typename T>
  static Result<T> Run(T step) {
    return step > 0 ? Result<T>(step) : StepIsNotPositive(step);
  }
};

enum class OnNan : uint8_t { kPropagate, kIgnore };

// The operand that `Precedes` puts first. Negative zero is below positive zero.
template <typename Precedes, OnNan kOnNan>
struct Extreme {
  template <typename T>
  static T Run(T a, T b) {
    const auto x = Widen(a);
    const auto y = Widen(b);
    if constexpr (!std::integral<T>) {
      if (std::isnan(x)) return kOnNan == OnNan::kPropagate ? a : b;
      if (std::isnan(y)) return kOnNan == OnNan::kPropagate ? b : a;
      if (x == y) return Precedes()(std::signbit(x), std::signbit(y)) ? b : a;
    }
    return Precedes()(y, x) ? b : a;
  }
};

}  // namespace

void AddArithmeticKernels(KernelAdder& kernels) {
  kernels.AddPure<BinaryOp<std::plus<>>>("tfrt.add", kNumbers);
  kernels.AddPure<BinaryOp<std::minus<>>>("tfrt.minus", kNumbers);
  kernels.AddPure<BinaryOp<std::multiplies<>>>("tfrt.mul", kNumbers);
  kernels.AddPure<BinaryOp<std::multiplies<>>>("tfrt.multiply", TypeList<float, double>());
  kernels.AddPure<Negate>("tfrt.negate", kNumbers);
  kernels.AddPure<DivideIntegers>("tfrt.div", kIntegers);
  kernels.AddPure<DivideFloats>("tfrt.div", kFloats + kComplexes);
  kernels.AddPure<BinaryOp<std::divides<>>>("tfrt.ieee_div", kFloats);
  kernels.AddPure<IntegerRemainder>("tfrt.rem", kIntegers);
  kernels.AddPure<FloatRemainder>("tfrt.rem", kFloats);
  kernels.AddPure<LoopStep>("tfrt.loop_step", TypeList<int8_t, int16_t, int32_t, int64_t>());
  kernels.AddPure<Extreme<std::less<>, OnNan::kPropagate>>("tfrt.minimum", kBool + kReals);
  kernels.AddPure<Extreme<std::greater<>, OnNan::kPropagate>>("tfrt.maximum", kBool + kReals);
  kernels.AddPure<Extreme<std::less<>, OnNan::kIgnore>>("tfrt.minnum", kFloats);
  kernels.AddPure<Extreme<std::greater<>, OnNan::kIgnore>>("tfrt.maxnum", kFloats);
}

}  // namespace weft
