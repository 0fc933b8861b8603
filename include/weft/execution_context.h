// What a running kernel can ask of the runtime.
#ifndef WEFT_EXECUTION_CONTEXT_H_
#define WEFT_EXECUTION_CONTEXT_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/abi.h"
#include "weft/async_value.h"
#include "weft/internal/boundary.h"
#include "weft/status.h"
#include "weft/types.h"

namespace weft {

// Who shares a named resource, and so how long it lives.
enum class Scope : uint8_t {
  kRequest = WEFT_SCOPE_REQUEST,
  kProgram = WEFT_SCOPE_PROGRAM,
  kHost = WEFT_SCOPE_HOST,
};

// Returns memory to the host allocator that gave it.
struct BufferDeleter {
  void* allocator = nullptr;
  size_t size = 0;
  size_t alignment = 0;
  void operator()(std::byte* memory) const {
    internal::api->deallocate(allocator, memory, size, alignment);
  }
};
using Buffer = std::unique_ptr<std::byte, BufferDeleter>;

namespace internal {

// Request data is a resource with a name that no user would choose.
inline constexpr char kRequestDataPrefix = '\x01';
template <typename T>
std::string RequestDataName() {
  return kRequestDataPrefix + std::string(TypeName<T>());
}

// What `Async(f)` gives for each thing that f may return.
template <typename R>
struct AsyncOutcome : std::type_identity<R> {};
template <>
struct AsyncOutcome<Status> : std::type_identity<Chain> {};
template <>
struct AsyncOutcome<void> : std::type_identity<Chain> {};
template <typename T>
struct AsyncOutcome<Result<T>> : std::type_identity<T> {};
template <typename T>
struct AsyncOutcome<AsyncValueRef<T>> : std::type_identity<T> {};

}  // namespace internal

// A kernel gets one by declaring a parameter of this type. It is cheap to copy, and every copy may
// be used on any thread until the kernel has returned, its results are ready and its tasks have
// run.
class ExecutionContext {
 public:
  explicit ExecutionContext(const WeftContext& context) : context_(context) {}

  // Queues `work` on the thread pool, and returns what it will return. It must not block. It may
  // return T, Result<T> or AsyncValueRef<T>; or void or Status, which give a Chain. An exception
  // becomes the error. The kernel's operands live until its results are ready, so `work` may refer
  // to an object that the kernel took by reference if the kernel returns this value.
  template <typename F>
  auto Async(F work) const {
    return Start(std::move(work), false);
  }
  // The same, on the pool for work that sleeps or waits for input and output.
  template <typename F>
  auto AsyncBlocking(F work) const {
    return Start(std::move(work), true);
  }

  // Queue `work` for its side effects. An exception from it is reported as a diagnostic.
  template <typename F>
  void Enqueue(F work) const {
    Queue(Reporting(std::move(work)), false);
  }
  template <typename F>
  void EnqueueBlocking(F work) const {
    Queue(Reporting(std::move(work)), true);
  }

  // Emits a diagnostic at this op without failing it.
  void Report(Status error) const {
    if (!error.ok()) internal::api->report(&context_, error.Release());
  }

  // Skips every op of this run that has not started.
  void Cancel() const { internal::api->cancel(&context_); }
  // Why the run was cancelled, or success. A long kernel should poll it.
  Status cancellation() const { return Status::Share(internal::api->cancellation(&context_)); }

  // The request's data of type T, or null.
  template <typename T>
  T* RequestData() const {
    return FindResource<T>(internal::RequestDataName<T>());
  }
  // The resource called `name`, or null. Throws StatusError if it is not a T.
  template <typename T>
  T* FindResource(std::string_view name, Scope scope = Scope::kRequest) const {
    WeftValue* value = Resource(name, scope, nullptr, nullptr);
    return value == nullptr ? nullptr : &AsyncValue::Share(value).Get<T>();
  }
  // The resource called `name`. The first caller constructs it as T(arguments...).
  template <typename T, typename... Args>
  T& GetOrCreateResource(std::string_view name, Scope scope, Args&&... arguments) const {
    Status failure = Status::OutOfMemory();
    auto create = [&]() noexcept -> WeftValue* {
      try {
        return MakeValue<T>(std::forward<Args>(arguments)...).Release();
      } catch (...) {
        (void)(failure = CurrentExceptionStatus());  // Or nvcc warns of a discarded Status.
        return nullptr;
      }
    };
    WeftValue* value = Resource(
        name, scope, [](void* closure) { return (*static_cast<decltype(create)*>(closure))(); },
        &create);
    if (value == nullptr) throw StatusError(failure);
    return AsyncValue::Share(value).Get<T>();
  }

  // Memory from the host's allocator, or null if it has none to give. It may outlive the host.
  Buffer Allocate(size_t size, size_t alignment = alignof(std::max_align_t)) const {
    void* allocator = nullptr;
    void* memory = internal::api->allocate(&context_, size, alignment, &allocator);
    return {static_cast<std::byte*>(memory), BufferDeleter{allocator, size, alignment}};
  }

  Location location() const {
    const WeftOpInfo info = Describe();
    return {info.file, info.line, info.column};
  }
  // The name in the op's `loc("name")`, if it has one.
  std::optional<std::string_view> debug_name() const {
    const char* name = Describe().debug_name;
    return name != nullptr ? std::optional<std::string_view>(name) : std::nullopt;
  }
  // Differs for each op of a loaded program.
  const void* op_identity() const { return context_.op; }

  const WeftContext* handle() const { return &context_; }

 private:
  // Returns the promise's value if that is filled in and is still to be completed.
  template <typename T, typename R>
  static WeftValue* Deliver(Promise<T>& promise, R result) {
    if constexpr (std::is_same_v<R, Status>) {
      if (result.ok()) return promise.Fill();
      promise.SetError(std::move(result));
    } else if constexpr (std::is_same_v<R, Result<T>>) {
      if (result.ok()) return promise.Fill(*std::move(result));
      promise.SetError(result.status());
    } else if constexpr (std::is_same_v<R, AsyncValueRef<T>>) {
      promise.Forward(std::move(result));
    } else {
      return promise.Fill(std::move(result));
    }
    return nullptr;
  }

  template <typename F>
  auto Start(F work, bool blocking) const {
    using Returned = std::remove_cvref_t<std::invoke_result_t<F&>>;
    using Value = typename internal::AsyncOutcome<Returned>::type;
    Promise<Value> promise;
    AsyncValueRef<Value> value(promise.FirstValue());
    Queue(
        [work = std::move(work), promise = std::move(promise)]() mutable -> WeftValue* {
          // What `work` captured is destroyed before its result is published.
          const auto consume = [&work]() -> Returned { return F(std::move(work))(); };
          try {
            if constexpr (std::is_void_v<Returned>) {
              consume();
              return promise.Fill();
            } else {
              return Deliver(promise, consume());
            }
          } catch (...) {
            promise.SetError(CurrentExceptionStatus());
            return nullptr;
          }
        },
        blocking);
    return value;
  }

  template <typename F>
  auto Reporting(F work) const {
    return [context = *this, work = std::move(work)]() mutable {
      try {
        work();
      } catch (...) {
        context.Report(CurrentExceptionStatus());
      }
    };
  }

  template <typename F>
  void Queue(F closure, bool blocking) const {
    internal::api->enqueue(&context_, internal::NewJob(std::move(closure)), blocking ? 1 : 0);
  }

  WeftValue* Resource(std::string_view name, Scope scope, WeftValue* (*create)(void*),
                      void* argument) const {
    return internal::api->resource(&context_, static_cast<WeftScope>(scope), name.data(),
                                   name.size(), create, argument);
  }

  WeftOpInfo Describe() const {
    WeftOpInfo info{};
    info.struct_size = sizeof(info);
    internal::api->describe_op(&context_, &info);
    return info;
  }

  WeftContext context_;
};

// A kernel parameter for a function that the op names as `@symbol`, or for one of its regions.
// These are bound in a list of their own: symbols in attribute-name order, then regions.
class FunctionAttribute {
 public:
  explicit FunctionAttribute(const WeftAttribute* attribute)
      : function_(static_cast<const WeftFunction*>(attribute->data)) {
    internal::api->function_arity(function_, &argument_count_, &result_count_);
  }

  size_t argument_count() const { return argument_count_; }
  size_t result_count() const { return result_count_; }

  // Queues a call as part of `context`'s run, and returns its pending results. Arguments may be
  // pending too. One of the wrong type fails what depends on it; the wrong number throws
  // StatusError.
  std::vector<AsyncValue> Call(const ExecutionContext& context,
                               std::span<const AsyncValue> arguments) const {
    return Queue(context, arguments, nullptr);
  }

  // The same, but gives a chain that is ready once the results are ready and all the function's
  // ops have run. It fails with the first error among them.
  AsyncValueRef<Chain> CallAndJoin(const ExecutionContext& context,
                                   std::span<const AsyncValue> arguments) const {
    WeftValue* joined = nullptr;
    Queue(context, arguments, &joined);
    return AsyncValueRef<Chain>(AsyncValue::Adopt(joined));
  }

 private:
  std::vector<AsyncValue> Queue(const ExecutionContext& context,
                                std::span<const AsyncValue> arguments, WeftValue** joined) const {
    static_assert(sizeof(AsyncValue) == sizeof(WeftValue*) &&
                  std::is_standard_layout_v<AsyncValue>);
    if (arguments.size() != argument_count_) {
      throw StatusError({StatusCode::kInvalidArgument,
                         "the function takes " + std::to_string(argument_count_) +
                             " arguments, but was given " + std::to_string(arguments.size())});
    }
    std::vector<AsyncValue> results(result_count_);
    const Status status = Status::Adopt(internal::api->call(
        context.handle(), function_, reinterpret_cast<WeftValue* const*>(arguments.data()),
        reinterpret_cast<WeftValue**>(results.data()), joined));
    if (!status.ok()) throw StatusError(status);
    return results;
  }

  const WeftFunction* function_;
  size_t argument_count_ = 0;
  size_t result_count_ = 0;
};

}  // namespace weft

#endif  // WEFT_EXECUTION_CONTEXT_H_
