// Values that may not have arrived yet, and the promises that supply them.
#ifndef WEFT_ASYNC_VALUE_H_
#define WEFT_ASYNC_VALUE_H_

#include <cstddef>
#include <new>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/abi.h"
#include "weft/internal/boundary.h"
#include "weft/status.h"
#include "weft/types.h"

namespace weft {

template <typename T>
class AsyncValueRef;

// A shared reference to a value of any type, or an error, that becomes ready once.
//
// Thread safety: like std::shared_ptr. Whoever sees IsReady(), or runs in AndThen(), sees
// everything that the producer wrote before it completed the value.
class AsyncValue {
 public:
  AsyncValue() = default;
  AsyncValue(const AsyncValue& other) noexcept : value_(other.value_) {
    if (value_ != nullptr) internal::Retain(value_);
  }
  AsyncValue(AsyncValue&& other) noexcept : value_(other.Release()) {}
  AsyncValue& operator=(AsyncValue other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~AsyncValue() {
    if (value_ != nullptr) internal::Release(value_);
  }

  // False if default-constructed or moved from. Such a reference is never ready.
  explicit operator bool() const { return value_ != nullptr; }
  bool IsReady() const { return value_ != nullptr && internal::IsReady(value_); }

  // Success if it is ready and holds a value; its error if it failed; else FAILED_PRECONDITION.
  Status status() const {
    if (!IsReady()) return {StatusCode::kFailedPrecondition, "the async value is not ready"};
    return Status::Share(value_->error);
  }

  // The type of the value held, or null if it is pending or failed.
  const WeftType* type() const {
    return IsReady() && value_->error == nullptr ? value_->type : nullptr;
  }
  template <typename T>
  bool Holds() const {
    return SameType(type(), TypeOf<T>());
  }

  // The value, which every reference shares. Throws StatusError unless Holds<T>().
  template <typename T>
  T& Get() const {
    if (!Holds<T>()) ThrowNotHeld(TypeOf<T>());
    return *std::launder(internal::ObjectOf<T>(value_));
  }

  // Calls `callback(*this)` or `callback()` once the value is ready: now, or on the thread that
  // completes it. It should be quick, and must not throw. Nested callbacks do not exhaust the
  // stack.
  template <typename F>
  void AndThen(F callback) const {
    Subscribe(*this, std::move(callback));
  }

  // Conversions to and from the C boundary. Adopt and Release pass a reference on.
  static AsyncValue Adopt(WeftValue* value) noexcept {
    AsyncValue reference;
    reference.value_ = value;
    return reference;
  }
  static AsyncValue Share(WeftValue* value) noexcept {
    internal::Retain(value);
    return Adopt(value);
  }
  WeftValue* Release() noexcept { return std::exchange(value_, nullptr); }
  WeftValue* handle() const { return value_; }

 protected:
  template <typename Self, typename F>
  static void Subscribe(const Self& self, F callback) {
    internal::CallWhenReady(self.handle(), [self, callback = std::move(callback)]() mutable {
      if constexpr (std::is_invocable_v<F&, const Self&>) {
        callback(self);
      } else {
        callback();
      }
    });
  }

 private:
  [[noreturn, gnu::cold]] void ThrowNotHeld(const WeftType* wanted) const {
    if (const Status failure = status(); !failure.ok()) throw StatusError(failure);
    throw StatusError({StatusCode::kInvalidArgument, std::string("expected a value of type ") +
                                                         wanted->name + ", found " + type()->name});
  }

  WeftValue* value_ = nullptr;
};

// An AsyncValue that will hold a T or an error.
template <typename T>
class AsyncValueRef : public AsyncValue {
 public:
  using value_type = T;

  AsyncValueRef() = default;
  // A value that has already failed, so that an async kernel can `return status;`.
  AsyncValueRef(Status error)  // NOLINT(*-explicit-*)
      : AsyncValue(Adopt(internal::NewErrorValue(std::move(error)))) {}
  // The type is checked where the value is read.
  explicit AsyncValueRef(AsyncValue value) : AsyncValue(std::move(value)) {}

  // These throw StatusError if the value is pending or failed.
  T& get() const { return Get<T>(); }
  T& operator*() const { return get(); }
  T* operator->() const { return &get(); }

  template <typename F>
  void AndThen(F callback) const {
    Subscribe(*this, std::move(callback));
  }
};

// A ready value holding T(arguments...).
template <typename T, typename... Args>
AsyncValueRef<T> MakeValue(Args&&... arguments) {
  AsyncValue value = AsyncValue::Adopt(internal::NewValue(TypeOf<T>()));
  new (internal::ObjectOf<T>(value.handle())) T(std::forward<Args>(arguments)...);
  value.handle()->state = WEFT_VALUE_READY;
  return AsyncValueRef<T>(std::move(value));
}

inline AsyncValue MakeError(Status error) {
  return AsyncValue::Adopt(internal::NewErrorValue(std::move(error)));
}

// Calls `callback(std::span<const AsyncValue>)` once all of `values` are ready, as AndThen would.
template <typename F>
void WhenAllReady(std::vector<AsyncValue> values, F callback, size_t known_ready = 0) {
  for (; known_ready < values.size() && values[known_ready].IsReady(); ++known_ready) {
  }
  WeftValue ready{};
  ready.state = WEFT_VALUE_READY;
  // The callback holds no reference but those in `values`, so it may move an object out of one.
  WeftValue* awaited = known_ready < values.size() ? values[known_ready].handle() : &ready;
  internal::CallWhenReady(
      awaited, [values = std::move(values), callback = std::move(callback), known_ready]() mutable {
        if (known_ready + 1 >= values.size()) {
          callback(std::span<const AsyncValue>(values));
        } else {
          WhenAllReady(std::move(values), std::move(callback), known_ready);
        }
      });
}

// The sole right to complete an async value of any type. A promise that is destroyed unused fails
// its value, so no consumer waits for ever. Using it twice throws StatusError.
class AnyPromise {
 public:
  AnyPromise() : AnyPromise(nullptr) {}
  AnyPromise(AnyPromise&& other) noexcept : value_(std::exchange(other.value_, nullptr)) {}
  AnyPromise& operator=(AnyPromise other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~AnyPromise() {
    if (value_ != nullptr) Abandon();
  }

  // False once used or moved from.
  explicit operator bool() const { return value_ != nullptr; }

  // Call it before completing the value.
  AsyncValue value() const { return AsyncValue::Share(Unused()); }

  void SetError(Status error) {
    Unused()->error = internal::RequireError(std::move(error)).Release();
    Complete();
  }

  // Completes the value with what `source` holds, once that is ready. No object is copied.
  void Forward(AsyncValue source) {
    if (!source) return SetError({StatusCode::kInternal, "an empty async value was forwarded"});
    Unused();
    internal::api->forward_value(Release(), source.Release());
  }

 protected:
  explicit AnyPromise(const WeftType* type) : value_(internal::NewValue(type)) {}

  // value(), with no locked instruction, for a promise that is still its value's only holder.
  AsyncValue FirstValue() const {
    value_->references = 2;
    return AsyncValue::Adopt(value_);
  }
  // Passes on the duty to complete the value.
  WeftValue* Release() noexcept { return std::exchange(value_, nullptr); }

  WeftValue* Unused() const {
    if (value_ == nullptr) ThrowUsed();
    return value_;
  }
  void Complete() noexcept { internal::api->complete_value(Release()); }

 private:
  [[gnu::cold, gnu::noinline]] void Abandon() noexcept {
    value_->error =
        Status(StatusCode::kAborted, "a promise was destroyed without a value or an error")
            .Release();
    Complete();
  }
  [[noreturn, gnu::cold]] static void ThrowUsed() {
    throw StatusError({StatusCode::kFailedPrecondition, "the promise has already been used"});
  }

  WeftValue* value_;
};

// A promise of a T. Any thread may complete it.
template <typename T>
class Promise : private AnyPromise {
 public:
  Promise() : AnyPromise(TypeOf<T>()) {}

  using AnyPromise::operator bool;
  using AnyPromise::SetError;

  // Call it before completing the value.
  AsyncValueRef<T> value() const { return AsyncValueRef<T>(AnyPromise::value()); }

  // Completes the value with T(arguments...).
  template <typename... Args>
  void Set(Args&&... arguments) {
    internal::api->complete_value(Fill(std::forward<Args>(arguments)...));
  }

  void Forward(AsyncValueRef<T> source) { AnyPromise::Forward(std::move(source)); }

 private:
  friend class ExecutionContext;

  template <typename... Args>
  WeftValue* Fill(Args&&... arguments) {
    new (internal::ObjectOf<T>(Unused())) T(std::forward<Args>(arguments)...);
    return Release();
  }
};

}  // namespace weft

#endif  // WEFT_ASYNC_VALUE_H_
