// The types that flow between kernels, and how they are named across libraries.
#ifndef WEFT_TYPES_H_
#define WEFT_TYPES_H_

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "weft/abi.h"
#include "weft/internal/type_spelling.h"

namespace weft {

// A value with no content, passed from one kernel to another to order their side effects.
struct Chain {
  friend bool operator==(Chain, Chain) = default;
};

// IEEE binary16 and bfloat16, as bit patterns.
struct Half {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

// The element types, in the order of WeftDType from WEFT_DTYPE_I1.
using DType = WeftDType;
using DTypeList =
    std::tuple<bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, Half,
               BFloat16, float, double, std::complex<float>, std::complex<double>, std::string>;

// The name of `dtype` in program text.
constexpr std::string_view DTypeName(DType dtype) {
  constexpr std::array<std::string_view, 17> kNames = {
      "none", "i1",  "i8",   "i16", "i32", "i64",          "ui8",          "ui16",        "ui32",
      "ui64", "f16", "bf16", "f32", "f64", "complex<f32>", "complex<f64>", "!tfrt.string"};
  return kNames.at(dtype);
}

// WEFT_DTYPE_NONE if T is not an element type.
template <typename T>
inline constexpr DType kDTypeOf = []<typename... Ts>(std::tuple<Ts...>*) {
  int index = 0;
  return ((++index, std::is_same_v<T, Ts>) || ...) ? static_cast<DType>(index) : WEFT_DTYPE_NONE;
}(static_cast<DTypeList*>(nullptr));

// Bytes in one element, or 0 for none and for strings, which are not stored packed.
constexpr size_t DTypeSize(DType dtype) {
  return []<typename... Ts>(DType wanted, std::tuple<Ts...>*) {
    return ((kDTypeOf<Ts> == wanted && wanted != WEFT_DTYPE_STRING ? sizeof(Ts) : 0) + ...);
  }(dtype, static_cast<DTypeList*>(nullptr));
}

// Whether values of T live in a frame's slots, rather than behind shared handles.
template <typename T>
inline constexpr bool kIsUnboxed =
    std::is_same_v<T, Chain> || (kDTypeOf<T> != WEFT_DTYPE_NONE && sizeof(T) <= sizeof(WeftSlot));

// The name that identifies T across libraries. It defaults to T's C++ spelling; declare one with
// WEFT_DECLARE_TYPE for a type that libraries built by different compilers exchange.
template <typename T>
constexpr std::string_view TypeName() {
  if constexpr (kDTypeOf<T> != WEFT_DTYPE_NONE) {
    return DTypeName(kDTypeOf<T>);
  } else if constexpr (std::is_same_v<T, Chain>) {
    return "!tfrt.chain";
  } else {
    return internal::Spelling<T>::kName;
  }
}

// Use at global scope, before any kernel names the type. A type with a comma needs an alias.
//   WEFT_DECLARE_TYPE(geo::Point, "!geo.point");
#define WEFT_DECLARE_TYPE(type, name)                 \
  template <>                                         \
  constexpr std::string_view weft::TypeName<type>() { \
    return name;                                      \
  }                                                   \
  static_assert(true)

namespace internal {

// Hidden, or the dynamic linker would merge it with that of another plugin's type of the same name.
template <typename T>
struct [[gnu::visibility("hidden")]] TypeDescriptor {
  static_assert(std::is_same_v<T, std::remove_cvref_t<T>> && !std::is_array_v<T>);
  static constexpr std::string_view kName = TypeName<T>();
  static constexpr auto kTerminatedName = [] {
    std::array<char, kName.size() + 1> text{};
    std::copy(kName.begin(), kName.end(), text.begin());
    return text;
  }();
  // How compilers spell unnamed namespaces and types, lambdas, and types inside functions.
  static constexpr bool kLocal = [] {
    for (const std::string_view mark : {"anonymous}", "(anonymous", "<unnamed", "(unnamed",
                                        "<lambda", "(lambda", ")::", "const::"}) {
      if (kName.find(mark) != std::string_view::npos) return true;
    }
    return false;
  }();
  static void Destroy(void* object) { static_cast<T*>(object)->~T(); }
  static constexpr WeftType kType = {
      sizeof(WeftType),
      kTerminatedName.data(),
      sizeof(T),
      alignof(T),
      (kIsUnboxed<T> ? WEFT_TYPE_UNBOXED : 0) | (kLocal ? WEFT_TYPE_LOCAL : 0),
      std::is_trivially_destructible_v<T> ? nullptr : &Destroy};
};

// Slots are always read and written whole: a narrow store followed by a wide load stalls the CPU.
template <typename T>
WeftSlot ToBits(const T& value) {
  WeftSlot bits = 0;
  if constexpr (!std::is_empty_v<T>) std::memcpy(&bits, &value, sizeof(T));
  return bits;
}

template <typename T>
T FromBits(WeftSlot bits) {
  T value{};
  if constexpr (!std::is_empty_v<T>) std::memcpy(static_cast<void*>(&value), &bits, sizeof(T));
  return value;
}

template <typename T>
WeftSlot AddressToSlot(T* address) {
  return reinterpret_cast<WeftSlot>(address);
}

template <typename T>
T* SlotToAddress(WeftSlot slot) {
  return reinterpret_cast<T*>(slot);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace internal

template <typename T>
constexpr const WeftType* TypeOf() {
  return &internal::TypeDescriptor<T>::kType;
}

inline bool SameType(const WeftType* a, const WeftType* b) {
  if (a == b) return true;
  return a != nullptr && b != nullptr && ((a->flags | b->flags) & WEFT_TYPE_LOCAL) == 0 &&
         a->size == b->size && a->alignment == b->alignment && std::strcmp(a->name, b->name) == 0;
}

}  // namespace weft

#endif  // WEFT_TYPES_H_
