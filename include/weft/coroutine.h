// Kernels written as coroutines:
//
//   Task<int32_t> AddLater(int32_t a, int32_t b, ExecutionContext context) {
//     const AsyncValueRef<int32_t> sum = context.Async([=] { return a + b; });
//     co_return co_await sum;
//   }
//
// Keep a lambda out of the co_await expression itself: GCC 12 destroys its captures twice there.
#ifndef WEFT_COROUTINE_H_
#define WEFT_COROUTINE_H_

#include <coroutine>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "weft/abi.h"
#include "weft/async_value.h"
#include "weft/execution_context.h"
#include "weft/internal/boundary.h"
#include "weft/internal/typed_call.h"
#include "weft/kernel_parameters.h"
#include "weft/status.h"

namespace weft {

// The result of a coroutine, which starts when it is called and runs until it awaits a pending
// value. It ends with `co_return` of a T, a Result<T> or a failed Status; an exception is its
// error. Its parameters and locals are destroyed before the result becomes ready.
//
// `co_await value` gives the value's T, or throws its error as StatusError. Awaiting a variable
// gives a reference to the T, and awaiting a temporary gives a copy if T can be copied.
//
// A coroutine with an ExecutionContext parameter resumes on the thread pool. Any other resumes on
// the thread that completes the value.
template <typename T>
class Task : public AsyncValueRef<T> {
 public:
  using AsyncValueRef<T>::AsyncValueRef;
};

// `co_await StatusOf(value)` waits for `value` and gives its status, without throwing.
class StatusOf {
 public:
  explicit StatusOf(AsyncValue value) : value_(std::move(value)) {}
  const AsyncValue& value() const { return value_; }

 private:
  AsyncValue value_;
};

namespace internal {

template <typename T>
struct AsyncOutcome<Task<T>> : AsyncOutcome<AsyncValueRef<T>> {};

// Attribute views are not listed: they last as long as the run. A lambda's first parameter is a
// reference to its closure, which is harmless if that is empty.
template <typename T>
inline constexpr bool kBorrows = std::is_pointer_v<T> || std::ranges::enable_borrowed_range<T>;
template <typename T>
inline constexpr bool kBorrows<T&> = !std::is_empty_v<T>;
template <typename T>
inline constexpr bool kBorrows<T&&> = true;
template <typename T>
inline constexpr bool kBorrows<std::reference_wrapper<T>> = true;
template <typename T>
inline constexpr bool kBorrows<std::initializer_list<T>> = true;
template <typename T>
inline constexpr bool kBorrows<Variadic<T>> = true;
template <typename T>
inline constexpr bool kBorrows<Output<T>> = true;
template <>
inline constexpr bool kBorrows<VariadicResults> = true;
template <>
inline constexpr bool kBorrows<Scratch> = true;

template <typename Parameter>
struct CoroutineParameter {
  static_assert(!kBorrows<Parameter>,
                "a coroutine outlives its caller, so its parameters must own their values: take T "
                "or AsyncValueRef<T>, not a reference, pointer, view, Variadic, Output or Scratch");
  static constexpr bool kChecked = true;
};

// Suspends until a value is ready. `Given` is what co_await evaluates to.
template <typename Given>
class ValueAwaiter : private WeftTask {
 public:
  ValueAwaiter(AsyncValue value, const ExecutionContext* context)
      : WeftTask{&Wake, nullptr}, value_(std::move(value)), context_(context) {
    if (!value_) throw StatusError({StatusCode::kFailedPrecondition, "co_await on an empty value"});
  }

  bool await_ready() const noexcept { return value_.IsReady(); }
  void await_suspend(std::coroutine_handle<> coroutine) noexcept {
    coroutine_ = coroutine;
    api->on_ready(value_.handle(), this);
  }
  Given await_resume() const {
    if constexpr (std::is_same_v<Given, Status>) {
      return value_.status();
    } else if constexpr (std::is_same_v<Given, AsyncValue>) {
      if (const Status status = value_.status(); !status.ok()) throw StatusError(status);
      return value_;
    } else if constexpr (std::is_reference_v<Given>) {
      return value_.Get<std::remove_reference_t<Given>>();
    } else {
      return TakeObject<Given>(value_);
    }
  }

 private:
  static void Wake(WeftTask* task) noexcept {
    const auto* self = static_cast<ValueAwaiter*>(task);
    const std::coroutine_handle<> coroutine = self->coroutine_;
    if (self->context_ == nullptr) return coroutine.resume();
    try {
      // Copied, because the coroutine may end on another thread before Enqueue returns.
      const ExecutionContext context = *self->context_;
      context.Enqueue([coroutine] { coroutine.resume(); });
    } catch (const std::bad_alloc&) {
      coroutine.resume();
    }
  }

  AsyncValue value_;
  const ExecutionContext* context_;
  std::coroutine_handle<> coroutine_;
};

template <typename T>
class TaskPromise {
 public:
  template <typename... Parameters>
  explicit TaskPromise(const Parameters&... parameters) {
    (NoteContext(parameters), ...);
  }

  Task<T> get_return_object() { return Task<T>(AsyncValue(promise_.value())); }
  std::suspend_never initial_suspend() noexcept { return {}; }
  auto final_suspend() noexcept { return Publisher(); }
  template <typename U = T>
  void return_value(U&& outcome) {
    (void)outcome_.emplace(std::forward<U>(outcome));  // Or nvcc warns of a discarded Result.
  }
  void unhandled_exception() noexcept { (void)outcome_.emplace(CurrentExceptionStatus()); }

  template <typename U>
  ValueAwaiter<U&> await_transform(const AsyncValueRef<U>& value) const {
    return {value, context()};
  }
  template <typename U>
  auto await_transform(AsyncValueRef<U>&& value) const {
    using Given = std::conditional_t<std::is_copy_constructible_v<U>, U, U&>;
    return ValueAwaiter<Given>(std::move(value), context());
  }
  ValueAwaiter<AsyncValue> await_transform(const AsyncValue& value) const {
    return {value, context()};
  }
  ValueAwaiter<Status> await_transform(const StatusOf& of) const { return {of.value(), context()}; }

 private:
  struct Publisher : std::suspend_always {
    void await_suspend(std::coroutine_handle<TaskPromise> coroutine) const noexcept {
      Promise<T> promise = std::move(coroutine.promise().promise_);
      try {
        Result<T> outcome = TakeOutcomeAndDestroy(coroutine);
        outcome.ok() ? promise.Set(*std::move(outcome)) : promise.SetError(outcome.status());
      } catch (...) {
        promise.SetError(CurrentExceptionStatus());
      }
    }
  };

  static Result<T> TakeOutcomeAndDestroy(std::coroutine_handle<TaskPromise> coroutine) {
    struct Destroyer {
      std::coroutine_handle<> coroutine;
      ~Destroyer() { coroutine.destroy(); }
    } const destroyer{coroutine};
    std::optional<Result<T>>& outcome = coroutine.promise().outcome_;
    if (!outcome) return Status(StatusCode::kInternal, "a coroutine ended without co_return");
    return *std::move(outcome);
  }

  template <typename Parameter>
  void NoteContext([[maybe_unused]] const Parameter& parameter) {
    if constexpr (std::is_same_v<Parameter, ExecutionContext>) context_ = parameter;
  }
  const ExecutionContext* context() const { return context_ ? &*context_ : nullptr; }

  Promise<T> promise_;
  std::optional<Result<T>> outcome_;
  std::optional<ExecutionContext> context_;
};

}  // namespace internal
}  // namespace weft

template <typename T, typename... Parameters>
struct std::coroutine_traits<weft::Task<T>, Parameters...> {
  static_assert((weft::internal::CoroutineParameter<Parameters>::kChecked && ...));
  using promise_type = weft::internal::TaskPromise<T>;
};

#endif  // WEFT_COROUTINE_H_
