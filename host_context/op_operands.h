#ifndef WEFT_HOST_CONTEXT_OP_OPERANDS_H_
#define WEFT_HOST_CONTEXT_OP_OPERANDS_H_

#include <cstddef>
#include <string>
#include <utility>

#include "weft/kernel.h"

namespace weft {

// The Scope of a kernel parameter that only reads the frame.
template <typename Parameter>
struct PlainScope {
  PlainScope(const WeftOp* op, WeftFrame* frame) : parameter(op, frame) {}
  void Check() const {}

  Parameter parameter;
};

// The operands of a running op, as they lie in its frame. A built-in kernel may take one as a
// parameter.
class OpOperands {
 public:
  using Scope = PlainScope<OpOperands>;

  OpOperands(const WeftOp* op, WeftFrame* frame) : frame_(frame) {
    internal::api->list_operands(op, frame, &list_);
  }
  OpOperands(const WeftOperands& list, WeftFrame* frame) : list_(list), frame_(frame) {}

  const WeftContext& context() const { return list_.context; }
  size_t size() const { return list_.count; }

  WeftSlot& slot(size_t index) const {
    return internal::SlotAt(frame_, list_.slots[index] & ~uint32_t{WEFT_OPERAND_FLAGS});
  }
  bool IsHandle(size_t index) const { return (list_.slots[index] & WEFT_OPERAND_HANDLE) != 0; }
  WeftValue* handle(size_t index) const { return internal::SlotToAddress<WeftValue>(slot(index)); }

  // Null unless the operand is ready and holds a T, which is not a scalar.
  template <typename T>
  const T* Find(size_t index) const {
    if (!IsHandle(index)) return nullptr;
    WeftValue* value = handle(index);
    return internal::IsReady(value) && value->error == nullptr && SameType(value->type, TypeOf<T>())
               ? internal::ObjectOf<T>(value)
               : nullptr;
  }

  // The same, but throws StatusError.
  template <typename T>
  const T& Get(size_t index) const {
    const T* object = Find<T>(index);
    if (object == nullptr) [[unlikely]]
      ThrowMismatch(index, TypeOf<T>());
    return *object;
  }

  // Whether nothing else can read the operand's object, which the op may then change and Take().
  bool IsLastReader(size_t index) const {
    const auto is_unique = [](const WeftValue* value) {
      return __atomic_load_n(&value->references, __ATOMIC_ACQUIRE) == 1;
    };
    const WeftValue* value = handle(index);
    return (list_.slots[index] & WEFT_OPERAND_LAST_USE) != 0 && is_unique(value) &&
           (value->owner == nullptr || is_unique(value->owner));
  }
  AsyncValue Take(size_t index) const {
    return AsyncValue::Adopt(internal::SlotToAddress<WeftValue>(std::exchange(slot(index), 0)));
  }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] void ThrowMismatch(size_t index,
                                                            const WeftType* wanted) const {
    const WeftType* found =
        IsHandle(index) ? handle(index)->type : internal::api->operand_type(&context(), index);
    throw StatusError({StatusCode::kInvalidArgument, "operand " + std::to_string(index) +
                                                         " must be " + wanted->name + ", but is " +
                                                         found->name});
  }

  WeftOperands list_;
  WeftFrame* frame_;
};

// Declares an operand that the kernel reads through OpOperands, of type T or else of any type.
template <typename T = void>
struct AsIs {};

}  // namespace weft

namespace weft::internal {

template <>
inline constexpr Part kParameter<OpOperands> = {Role::kScoped};

template <typename T>
struct Operand<AsIs<T>> {
  static constexpr const WeftType* kType = [] {
    if constexpr (std::is_void_v<T>) {
      return nullptr;
    } else {
      return TypeOf<T>();
    }
  }();
  static constexpr uint32_t kFlags = WEFT_VALUE_AS_IS;
  static AsIs<T> Read(WeftSlot /*slot*/) { return {}; }
};

}  // namespace weft::internal

#endif  // WEFT_HOST_CONTEXT_OP_OPERANDS_H_
