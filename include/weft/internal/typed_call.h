// Converts between C++ values and slots for TypedFunction.
#ifndef WEFT_INTERNAL_TYPED_CALL_H_
#define WEFT_INTERNAL_TYPED_CALL_H_

#include <array>
#include <cstddef>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/abi.h"
#include "weft/async_value.h"
#include "weft/status.h"
#include "weft/types.h"

namespace weft::internal {

// Moves the object out if nothing else can see it, and otherwise copies it.
template <typename T>
T TakeObject(const AsyncValue& value) {
  T& object = value.Get<T>();
  for (const WeftValue* link = value.handle(); link != nullptr; link = link->owner) {
    if ((__atomic_load_n(&link->references, __ATOMIC_ACQUIRE) & ~WEFT_VALUE_LEAVING) == 1) continue;
    if constexpr (std::is_copy_constructible_v<T>) {
      return object;
    } else {
      throw StatusError(
          {StatusCode::kFailedPrecondition, "the result is shared and cannot be copied"});
    }
  }
  return std::move(object);
}

// A T as a slot holds it, but released if an exception passes.
template <typename T>
class OwnedSlot {
 public:
  static OwnedSlot Make(T value) {
    if constexpr (kIsUnboxed<T>) {
      return OwnedSlot(ToBits(value));
    } else {
      return OwnedSlot(AddressToSlot(MakeValue<T>(std::move(value)).Release()));
    }
  }
  explicit OwnedSlot(WeftSlot slot) {
    if constexpr (kIsUnboxed<T>) {
      held_ = slot;
    } else {
      held_ = AsyncValue::Adopt(SlotToAddress<WeftValue>(slot));
    }
  }

  WeftSlot Release() {
    if constexpr (kIsUnboxed<T>) {
      return held_;
    } else {
      return AddressToSlot(held_.Release());
    }
  }

  T Take() {
    if constexpr (kIsUnboxed<T>) {
      return FromBits<T>(held_);
    } else {
      return TakeObject<T>(held_);
    }
  }

 private:
  std::conditional_t<kIsUnboxed<T>, WeftSlot, AsyncValue> held_;
};

template <typename... Ts>
std::array<WeftSlot, sizeof...(Ts)> ToSlots(Ts... values) {
  return [](OwnedSlot<Ts>... slots) {
    return std::array<WeftSlot, sizeof...(Ts)>{slots.Release()...};
  }(OwnedSlot<Ts>::Make(std::move(values))...);
}

// Builds an R from results of types Ts.
template <typename R, typename... Ts>
struct ResultList {
  using Outcome = std::conditional_t<std::is_void_v<R>, Status, Result<R>>;
  static constexpr std::array<const WeftType*, sizeof...(Ts)> kTypes = {TypeOf<Ts>()...};

  static Outcome FromSlots(const std::array<WeftSlot, sizeof...(Ts)>& slots) {
    return Build([&]<size_t... I>(std::index_sequence<I...>) {
      return [](OwnedSlot<Ts>... owned) { return R(owned.Take()...); }(OwnedSlot<Ts>(slots[I])...);
    });
  }

  static Outcome FromValues(std::span<const AsyncValue> values) {
    for (const AsyncValue& value : values) WEFT_RETURN_IF_ERROR(value.status());
    return Build(
        [&]<size_t... I>(std::index_sequence<I...>) { return R(TakeObject<Ts>(values[I])...); });
  }

  // A result with a made-up type label may turn out to hold something else.
  static Outcome Build([[maybe_unused]] auto make) {
    if constexpr (std::is_void_v<R>) {
      return {};
    } else {
      try {
        return make(std::index_sequence_for<Ts...>());
      } catch (...) {
        return CurrentExceptionStatus();
      }
    }
  }
};

template <typename R>
struct TypedResults : ResultList<R, R> {};
template <>
struct TypedResults<void> : ResultList<void> {};
template <typename... Ts>
struct TypedResults<std::tuple<Ts...>> : ResultList<std::tuple<Ts...>, Ts...> {};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_TYPED_CALL_H_
