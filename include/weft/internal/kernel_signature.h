// Works out a kernel's descriptor and instruction layout from its C++ signature.
#ifndef WEFT_INTERNAL_KERNEL_SIGNATURE_H_
#define WEFT_INTERNAL_KERNEL_SIGNATURE_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/abi.h"
#include "weft/async_value.h"
#include "weft/attributes.h"
#include "weft/execution_context.h"
#include "weft/kernel_parameters.h"
#include "weft/status.h"
#include "weft/types.h"

namespace weft::internal {

enum class Role : uint8_t {
  kOperand,
  kVariadicOperands,
  kAttribute,
  kOutput,
  kReturned,
  kVariadicResults,
  kContext,
  kScoped,  // A P that a P::Scope gives, which lasts from before the call until after it.
  kMarker,  // An empty object.
};

using PrepareFn = WeftError* (*)(const WeftAttribute*, WeftValue**);

// What one parameter or result adds to the descriptor.
struct Part {
  Role role = Role::kMarker;
  const WeftType* type = nullptr;
  uint32_t flags = 0;
  WeftAttributeKind kind = WEFT_ATTRIBUTE_UNIT;
  WeftDType dtype = WEFT_DTYPE_NONE;
  uint32_t traits = 0;
  PrepareFn prepare = nullptr;
};

constexpr Part AttributePart(WeftAttributeKind kind, WeftDType dtype = WEFT_DTYPE_NONE) {
  return {.role = Role::kAttribute, .kind = kind, .dtype = dtype};
}

template <typename State>
WeftError* PrepareState(const WeftAttribute* attributes, WeftValue** prepared) {
  try {
    *prepared =
        MakeValue<State>(*Result<State>(State::Prepare(RemainingAttributes(attributes)))).Release();
    return nullptr;
  } catch (...) {
    return CurrentExceptionStatus().Release();
  }
}

template <typename T>
inline constexpr Part kParameter = {Role::kOperand, Operand<T>::kType, Operand<T>::kFlags};
template <typename T>
inline constexpr Part kParameter<Variadic<T>> = {Role::kVariadicOperands, Operand<T>::kType,
                                                 Operand<T>::kFlags | WEFT_VALUE_VARIADIC};
template <typename T>
inline constexpr Part kParameter<Output<T>> = {Role::kOutput, TypeOf<T>(), WEFT_VALUE_SUPPLIED};
template <>
inline constexpr Part kParameter<VariadicResults> = {Role::kVariadicResults, nullptr,
                                                     WEFT_VALUE_VARIADIC | WEFT_VALUE_ASYNC};
template <>
inline constexpr Part kParameter<ExecutionContext> = {Role::kContext};
template <>
inline constexpr Part kParameter<Scratch> = {};
template <>
inline constexpr Part kParameter<AnyOperands> = {.traits = WEFT_TRAIT_ANY_OPERANDS};
template <typename T>
inline constexpr Part kParameter<Attribute<T>> = AttributePart(WEFT_ATTRIBUTE_SCALAR, kDTypeOf<T>);
template <typename T>
inline constexpr Part kParameter<ArrayAttribute<T>> =
    AttributePart(WEFT_ATTRIBUTE_ARRAY, kDTypeOf<T>);
template <>
inline constexpr Part kParameter<StringAttribute> = AttributePart(WEFT_ATTRIBUTE_STRING);
template <>
inline constexpr Part kParameter<TypeAttribute> = AttributePart(WEFT_ATTRIBUTE_TYPE);
template <>
inline constexpr Part kParameter<DenseAttribute> = AttributePart(WEFT_ATTRIBUTE_DENSE);
template <>
inline constexpr Part kParameter<FunctionAttribute> = AttributePart(WEFT_ATTRIBUTE_FUNCTION);
template <>
inline constexpr Part kParameter<AnyAttribute> = AttributePart(WEFT_ATTRIBUTE_ANY);
template <>
inline constexpr Part kParameter<RemainingAttributes> = AttributePart(WEFT_ATTRIBUTE_REMAINING);
template <typename T>
inline constexpr Part kParameter<Prepared<T>> = {
    .role = Role::kAttribute, .kind = WEFT_ATTRIBUTE_PREPARED, .prepare = &PrepareState<T>};

template <typename T>
inline constexpr bool kIsResult = false;
template <typename T>
inline constexpr bool kIsResult<Result<T>> = true;
template <typename T>
inline constexpr bool kIsTuple = false;
template <typename... Ts>
inline constexpr bool kIsTuple<std::tuple<Ts...>> = true;
template <typename A, typename B>
inline constexpr bool kIsTuple<std::pair<A, B>> = true;

template <typename T, typename... Arrays>
constexpr auto Concatenate(const Arrays&... arrays) {
  std::array<T, (std::tuple_size_v<Arrays> + ... + 0)> all{};
  [[maybe_unused]] auto out = all.begin();
  ((out = std::copy(arrays.begin(), arrays.end(), out)), ...);
  return all;
}

// The results that returning an R gives. Any class derived from AsyncValue may be pending.
template <typename R>
constexpr auto ReturnedParts() {
  if constexpr (std::is_void_v<R> || std::is_same_v<R, Status>) {
    return std::array<Part, 0>{};
  } else if constexpr (kIsResult<R>) {
    return ReturnedParts<typename R::value_type>();
  } else if constexpr (kIsTuple<R>) {
    return []<size_t... I>(std::index_sequence<I...>) {
      return Concatenate<Part>(ReturnedParts<std::remove_cvref_t<std::tuple_element_t<I, R>>>()...);
    }(std::make_index_sequence<std::tuple_size_v<R>>());
  } else if constexpr (std::is_same_v<R, AsyncValue>) {
    return std::array{Part{Role::kReturned, nullptr, WEFT_VALUE_ASYNC}};
  } else if constexpr (std::is_base_of_v<AsyncValue, R>) {
    return std::array{Part{Role::kReturned, TypeOf<typename R::value_type>(), WEFT_VALUE_ASYNC}};
  } else {
    return std::array{Part{Role::kReturned, TypeOf<R>()}};
  }
}

template <typename T, size_t N>
constexpr std::array<const T*, N> AddressesOf(const std::array<T, N>& items) {
  std::array<const T*, N> addresses{};
  for (size_t i = 0; i != N; ++i) addresses[i] = &items[i];
  return addresses;
}

constexpr size_t RoundUpToSlot(size_t bytes) {
  return (bytes + sizeof(WeftSlot) - 1) / sizeof(WeftSlot) * sizeof(WeftSlot);
}

// Byte offsets within an instruction; see WeftOp.
struct OpLayout {
  size_t operands = 0;
  size_t results = 0;
  size_t attributes = 0;
  bool variadic = false;

  static constexpr size_t OperandAt(size_t index) {
    return sizeof(WeftOp) + (sizeof(uint32_t) * index);
  }
  constexpr size_t ResultAt(size_t index) const { return OperandAt(operands + index); }
  constexpr size_t AttributeAt(size_t index) const {
    return RoundUpToSlot(ResultAt(results)) + (sizeof(WeftSlot) * index);
  }
  constexpr size_t VariadicAt() const { return AttributeAt(attributes); }
  constexpr size_t Size(size_t extra_values) const {
    return VariadicAt() + (variadic ? RoundUpToSlot(sizeof(uint32_t) * (2 + extra_values)) : 0);
  }
};

// R and Args have no references or qualifiers, so kernels that differ only in those share this.
template <typename R, typename... Args>
struct [[gnu::visibility("hidden")]] Signature {
  static constexpr std::array<Part, sizeof...(Args)> kParameters = {kParameter<Args>...};
  static constexpr auto kReturned = ReturnedParts<R>();

  // How many of the first `end` parameters have `role`.
  static constexpr size_t Count(Role role, size_t end) {
    size_t count = 0;
    for (size_t i = 0; i != end; ++i) count += kParameters[i].role == role ? 1 : 0;
    return count;
  }
  static constexpr size_t Count(Role role) { return Count(role, sizeof...(Args)); }

  static constexpr size_t kOutputs = Count(Role::kOutput);
  static constexpr size_t kVariadicOperands = Count(Role::kVariadicOperands);
  static constexpr size_t kVariadicResults = Count(Role::kVariadicResults);
  static_assert(Count(Role::kScoped) <= 1, "a kernel may have one gpu::Stream");
  static_assert(kVariadicOperands <= 1 && kVariadicResults <= 1,
                "a kernel may have one Variadic parameter and one VariadicResults");
  static_assert(
      [] {
        for (size_t i = 0; i != kParameters.size(); ++i) {
          if (kParameters[i].role == Role::kOperand && Count(Role::kVariadicOperands, i) != 0)
            return false;
        }
        return true;
      }(),
      "a Variadic parameter must come after every other operand");

  static constexpr OpLayout kLayout = {Count(Role::kOperand), kOutputs + kReturned.size(),
                                       Count(Role::kAttribute),
                                       kVariadicOperands + kVariadicResults != 0};

  static constexpr WeftValueSpec* AppendSpecs(WeftValueSpec* out, const auto& parts, Role role) {
    for (const Part& part : parts) {
      if (part.role == role) *out++ = {sizeof(WeftValueSpec), part.type, part.flags};
    }
    return out;
  }
  static constexpr auto kOperandSpecs = [] {
    std::array<WeftValueSpec, kLayout.operands + kVariadicOperands> specs{};
    // The casts keep nvcc from warning that a call which appends nothing has no effect.
    (void)AppendSpecs(AppendSpecs(specs.data(), kParameters, Role::kOperand), kParameters,
                      Role::kVariadicOperands);
    return specs;
  }();
  static constexpr auto kResultSpecs = [] {
    std::array<WeftValueSpec, kLayout.results + kVariadicResults> specs{};
    WeftValueSpec* out = AppendSpecs(specs.data(), kParameters, Role::kOutput);
    (void)AppendSpecs(AppendSpecs(out, kReturned, Role::kReturned), kParameters,
                      Role::kVariadicResults);
    return specs;
  }();
  static constexpr auto kAttributeSpecs = [] {
    std::array<WeftAttributeSpec, kLayout.attributes> specs{};
    [[maybe_unused]] WeftAttributeSpec* out = specs.data();
    for (const Part& part : kParameters) {
      if (part.role == Role::kAttribute)
        *out++ = {sizeof(WeftAttributeSpec), nullptr, part.kind, part.dtype};
    }
    return specs;
  }();
  static constexpr auto kOperandList = AddressesOf(kOperandSpecs);
  static constexpr auto kResultList = AddressesOf(kResultSpecs);
  static constexpr auto kAttributeList = AddressesOf(kAttributeSpecs);

  // Lacks only the name and the function.
  static constexpr WeftKernel kDescriptor = [] {
    WeftKernel kernel = {sizeof(WeftKernel),
                         nullptr,
                         nullptr,
                         0,
                         kOperandList.data(),
                         kOperandList.size(),
                         kResultList.data(),
                         kResultList.size(),
                         kAttributeList.data(),
                         kAttributeList.size(),
                         nullptr,
                         nullptr};
    for (const Part& part : kParameters) {
      kernel.traits |= part.traits;
      if (part.kind == WEFT_ATTRIBUTE_PREPARED) kernel.prepare = part.prepare;
    }
    return kernel;
  }();
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_KERNEL_SIGNATURE_H_
