// Comparisons, bit operations and selection.
#include <climits>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include "weft/kernels/basic/families.h"
#include "weft/kernels/basic/scalar.h"

namespace weft {
namespace {

template <typename Relation>
struct Compare {
  template <typename T>
  static bool Run(T a, T b) {
    return Relation()(Widen(a), Widen(b));
  }
};

struct Not {
  template <typename T>
  static T Run(T a) {
    if constexpr (std::is_same_v<T, bool>) {
      return !a;
    } else {
      return Narrow<T>(~Wrapping(a));
    }
  }
};

// A shift's count is read as unsigned. One of the type's width or more shifts every bit out.
template <typename T>
bool ShiftsAllOut(T count) {
  return static_cast<std::make_unsigned_t<T>>(count) >= sizeof(T) * CHAR_BIT;
}

struct ShiftLeft {
  template <typename T>
  static T Run(T a, T count) {
    return ShiftsAllOut(count) ? 0 : Narrow<T>(Wrapping(a) << count);
  }
};

struct ShiftRight {
  template <typename T>
  static T Run(T a, T count) {
    if (ShiftsAllOut(count)) return Narrow<T>(std::cmp_less(a, 0) ? -1 : 0);
    return Narrow<T>(a >> count);
  }
};

struct Select {
  template <typename T>
  static T Run(bool condition, T if_true, T if_false) {
    return condition ? if_true : if_false;
  }
};

}  // namespace

void AddLogicKernels(KernelAdder& kernels) {
  kernels.AddPure<Compare<std::equal_to<>>>("tfrt.equal", kScalars);
  kernels.AddPure<Compare<std::not_equal_to<>>>("tfrt.notequal", kScalars);
  kernels.AddPure<Compare<std::less<>>>("tfrt.less", kBool + kReals);
  kernels.AddPure<Compare<std::less_equal<>>>("tfrt.lessequal", kBool + kReals);
  kernels.AddPure<Compare<std::greater<>>>("tfrt.greater", kBool + kReals);
  kernels.AddPure<Compare<std::greater_equal<>>>("tfrt.greaterequal", kBool + kReals);
  kernels.AddPure<BinaryOp<std::bit_and<>>>("tfrt.and", kBool + kIntegers);
  kernels.AddPure<BinaryOp<std::bit_or<>>>("tfrt.or", kBool + kIntegers);
  kernels.AddPure<BinaryOp<std::bit_xor<>>>("tfrt.xor", kBool + kIntegers);
  kernels.AddPure<Not>("tfrt.not", kBool + kIntegers);
  kernels.AddPure<ShiftLeft>("tfrt.shl", kIntegers);
  kernels.AddPure<ShiftRight>("tfrt.shr", kIntegers);
  kernels.AddPure<Select>("tfrt.select", kScalars);
}

}  // namespace weft
