// Kernel parameters other than plain operands, attributes and the context. They point into the
// running frame, so none may be used after the kernel returns.
#ifndef WEFT_KERNEL_PARAMETERS_H_
#define WEFT_KERNEL_PARAMETERS_H_

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/abi.h"
#include "weft/async_value.h"
#include "weft/internal/boundary.h"
#include "weft/status.h"
#include "weft/types.h"

namespace weft {
namespace internal {

inline WeftSlot& SlotAt(WeftFrame* frame, uint32_t offset) {
  return *reinterpret_cast<WeftSlot*>(reinterpret_cast<char*>(frame) + offset);
}

// How an operand that a kernel declares as T is described and read.
template <typename T>
struct Operand {
  static constexpr const WeftType* kType = TypeOf<T>();
  static constexpr uint32_t kFlags = 0;
  static decltype(auto) Read(WeftSlot slot) {
    if constexpr (kIsUnboxed<T>) {
      return FromBits<T>(slot);
    } else {
      return *ObjectOf<T>(SlotToAddress<WeftValue>(slot));
    }
  }
};
template <>
struct Operand<AsyncValue> {
  static constexpr const WeftType* kType = nullptr;
  static constexpr uint32_t kFlags = WEFT_VALUE_HANDLE;
  static AsyncValue Read(WeftSlot slot) {
    return AsyncValue::Share(SlotToAddress<WeftValue>(slot));
  }
};
template <typename T>
struct Operand<AsyncValueRef<T>> {
  static constexpr const WeftType* kType = TypeOf<T>();
  static constexpr uint32_t kFlags = WEFT_VALUE_HANDLE;
  static AsyncValueRef<T> Read(WeftSlot slot) {
    return AsyncValueRef<T>(Operand<AsyncValue>::Read(slot));
  }
};

}  // namespace internal

// All the remaining operands, each a T. Variadic<AsyncValue> takes operands of any types.
template <typename T>
class Variadic {
 public:
  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using reference = decltype(internal::Operand<T>::Read(0));
    using pointer = void;

    Iterator(WeftFrame* frame, const uint32_t* slot) : frame_(frame), slot_(slot) {}
    reference operator*() const {
      return internal::Operand<T>::Read(internal::SlotAt(frame_, *slot_));
    }
    Iterator& operator++() {
      ++slot_;
      return *this;
    }
    Iterator operator++(int) { return {frame_, slot_++}; }
    bool operator==(const Iterator&) const = default;

   private:
    WeftFrame* frame_;
    const uint32_t* slot_;
  };

  Variadic(WeftFrame* frame, std::span<const uint32_t> slots) : frame_(frame), slots_(slots) {}

  size_t size() const { return slots_.size(); }
  bool empty() const { return slots_.empty(); }
  decltype(auto) operator[](size_t index) const { return *Iterator(frame_, &slots_[index]); }
  Iterator begin() const { return {frame_, slots_.data()}; }
  Iterator end() const { return {frame_, slots_.data() + slots_.size()}; }
  std::vector<T> ToVector() const { return {begin(), end()}; }

 private:
  WeftFrame* frame_;
  std::span<const uint32_t> slots_;
};

// Lets the op have further operands of any type, which are waited for but not read. Without it,
// only surplus chains are allowed.
struct AnyOperands {};

// All the results after those that the kernel returns, of any types; they may be pending. Each
// is checked against the program's type when it arrives, and one left unset is an error.
class VariadicResults {
 public:
  VariadicResults(WeftFrame* frame, std::span<const uint32_t> slots)
      : frame_(frame), slots_(slots) {}

  size_t size() const { return slots_.size(); }

  void Set(size_t index, AsyncValue value) const {
    if (index >= size()) ThrowCount(index + 1);
    WeftSlot& slot = internal::SlotAt(frame_, slots_[index]);
    const AsyncValue replaced = AsyncValue::Adopt(internal::SlotToAddress<WeftValue>(slot));
    slot = internal::AddressToSlot(value.Release());
  }

  // Throws StatusError unless there is one value for each result.
  template <typename Values>
  void SetAll(Values&& values) const {
    if (values.size() != size()) ThrowCount(values.size());
    for (size_t i = 0; i < size(); ++i) Set(i, values[i]);
  }

 private:
  [[noreturn]] void ThrowCount(size_t given) const {
    throw StatusError({StatusCode::kInvalidArgument, "the op has " + std::to_string(size()) +
                                                         " results, but its kernel gives " +
                                                         std::to_string(given)});
  }

  WeftFrame* frame_;
  std::span<const uint32_t> slots_;
};

// A result that the runtime supplies, value-initialised, for the kernel to fill in where it lies.
// Outputs come before the results that the kernel returns.
template <typename T>
class Output {
 public:
  static_assert(!kIsUnboxed<T>, "return a scalar instead of taking it as an Output");
  explicit Output(T* object) : object_(object) {}
  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }

 private:
  T* object_;
};

// Working memory that the thread reuses from kernel to kernel.
class Scratch {
 public:
  // Uninitialised, and aligned to 64 bytes. A second call invalidates the first's memory.
  template <typename T>
    requires std::is_trivial_v<T>
  std::span<T> Get(size_t count) const {
    if (count > SIZE_MAX / sizeof(T)) throw std::bad_alloc();
    return {static_cast<T*>(internal::CheckAllocated(internal::api->scratch(count * sizeof(T)))),
            count};
  }
};

}  // namespace weft

#endif  // WEFT_KERNEL_PARAMETERS_H_
