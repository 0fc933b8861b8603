// Test kernels that queue work, sleep, or start before their operands are ready.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <random>
#include <string>
#include <thread>
#include <tuple>
#include <utility>

#include "weft/coroutine.h"
#include "weft/kernels/print.h"
#include "weft/kernels/test/families.h"

namespace weft::test_kernels {
namespace {

void DoAsync(Variadic<AsyncValue> operands, VariadicResults results, FunctionAttribute body,
             RemainingAttributes ignored, ExecutionContext context) {
  // The region comes after every attribute, and one of those may name a function.
  for (size_t i = 0; i < ignored.size(); ++i) {
    if (ignored[i].kind() == WEFT_ATTRIBUTE_FUNCTION) body = FunctionAttribute(ignored[i].handle());
  }
  results.SetAll(body.Call(context, operands.ToVector()));
}

AsyncValueRef<int32_t> AsyncAdd(int32_t a, int32_t b, ExecutionContext context) {
  return context.Async([=] { return WrappingAdd(a, b); });
}

struct AsyncCopy {
  template <typename T>
  static AsyncValueRef<T> Run(T value, ExecutionContext context) {
    return context.Async([=] { return value; });
  }
};

struct AsyncConstant {
  template <typename T>
  static AsyncValueRef<T> Run(Attribute<T> value, ExecutionContext context) {
    return AsyncCopy::Run(*value, context);
  }
};

// Ends early, with the reason, once a limit or a deadline has stopped the run. A plain cancellation
// lets it finish, as in TFRT.
Status SleepUnlessStopped(std::chrono::microseconds duration, const ExecutionContext& context) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPollPeriod(50);
  const Clock::time_point end = Clock::now() + duration;
  do {
    Status reason = context.cancellation();
    if (!reason.ok() && reason.code() != StatusCode::kCancelled) return reason;
    std::this_thread::sleep_for(std::min<Clock::duration>(end - Clock::now(), kPollPeriod));
  } while (Clock::now() < end);
  return {};
}

struct CopyWithDelay {
  template <typename T>
  static Result<T> Run(T value, ExecutionContext context) {
    thread_local std::minstd_rand random(std::random_device{}());
    const std::chrono::milliseconds delay(std::uniform_int_distribution(1, 10)(random));
    WEFT_RETURN_IF_ERROR(SleepUnlessStopped(delay, context));
    return value;
  }
};

struct AsyncCopyWithDelay {
  template <typename T>
  static AsyncValueRef<T> Run(T value, ExecutionContext context) {
    return context.AsyncBlocking([=] { return CopyWithDelay::Run(value, context); });
  }
};

Status SleepAndSaySo(int32_t microseconds, const ExecutionContext& context) {
  WEFT_RETURN_IF_ERROR(SleepUnlessStopped(std::chrono::microseconds(microseconds), context));
  PrintLine({"Slept for ", std::to_string(microseconds), " microseconds"});
  return {};
}

void SleepUnobserved(int32_t microseconds, ExecutionContext context) {
  // Whatever stopped the run has reported why.
  context.EnqueueBlocking([=] { std::ignore = SleepAndSaySo(microseconds, context); });
}

AsyncValueRef<Chain> Sleep(int32_t microseconds, ExecutionContext context) {
  return context.AsyncBlocking([=] { return SleepAndSaySo(microseconds, context); });
}

// Non-strict: waits only for the condition and the operand that it picks.
AsyncValue LazySelect(bool condition, AsyncValue if_true, AsyncValue if_false) {
  return condition ? std::move(if_true) : std::move(if_false);
}

// Non-strict: gives `fallback` if `value` fails.
Task<int32_t> ValueOr(AsyncValueRef<int32_t> value, int32_t fallback) {
  const StatusOf outcome(value);
  const Status status = co_await outcome;
  co_return status.ok() ? *value : fallback;
}

struct FirstBase {
  std::string first = "base1";
};
struct SecondBase {
  std::string second = "base2";
};
struct Derived final : FirstBase, SecondBase {
  explicit Derived(int32_t number) : number(number) {}
  std::string name = "final_class";
  int32_t number;
};

// Reads an object with two bases through a forwarded value.
Task<std::string> ExerciseGet() {
  Promise<Derived> promise;
  const AsyncValueRef<Derived> value = promise.value();
  promise.Forward(MakeValue<Derived>(3));
  const FirstBase& first = co_await value;
  const SecondBase& second = *value;
  co_return first.first + ":" + second.second + ":" + value->name + ":" +
      std::to_string(value->number);
}

// Logs the states of a ready value, a promised one and a forwarded one. The promised value's
// continuation adds the part in parentheses.
Task<std::string> ExerciseReferences() {
  std::string log;
  const auto describe = [&log](const AsyncValueRef<int32_t>& value) {
    if (!log.empty()) log += ';';
    log += value.IsReady() ? "available:" + std::to_string(*value) : "unavailable";
  };
  describe(MakeValue<int32_t>(2));

  Promise<int32_t> promise;
  const AsyncValueRef<int32_t> promised = promise.value();
  describe(promised);
  // A continuation may be deferred when this kernel itself runs inside many others.
  Promise<Chain> logged;
  const AsyncValueRef<Chain> continuation_ran = logged.value();
  promised.AndThen([&](const AsyncValueRef<int32_t>& value) {
    log.append(";(").append(std::to_string(*value)).append(")");
    Promise<Chain>(std::move(logged)).Set();
  });
  promise.Set(3);
  co_await continuation_ran;
  describe(promised);

  Promise<int32_t> forwarder;
  const AsyncValueRef<int32_t> forwarded = forwarder.value();
  describe(forwarded);
  forwarder.Forward(MakeValue<int32_t>(4));
  co_await forwarded;
  describe(forwarded);
  co_return log;
}

}  // namespace

void AddAsyncKernels(KernelAdder& kernels) {
  constexpr TypeList<int32_t, int64_t> kWords;
  kernels.AddForTypes<AsyncConstant>("tfrt_test.async_constant", TypeList<bool, int32_t>(), 0);
  kernels.AddForTypes<CopyWithDelay>("tfrt_test.copy.with_delay", kWords, 0);
  kernels.AddForTypes<AsyncCopyWithDelay>("tfrt_test.async_copy.with_delay", kWords, 0);
  kernels.Add({
      {"tfrt_test.do.async", kKernel<&DoAsync>},
      {"tfrt_test.async_add.i32", kKernel<&AsyncAdd>},
      {"tfrt_test.async_copy.i32", kKernel<&AsyncCopy::Run<int32_t>>},
      {"tfrt_test.async_copy_2.i32", kKernel<&AsyncCopy::Run<int32_t>>},
      {"tfrt_test.usleep", kKernel<&SleepUnobserved>},
      {"tfrt_test.blocking.usleep", kKernel<&Sleep>},
      {"tfrt_test.lazy_select", kKernel<&LazySelect>, WEFT_TRAIT_NON_STRICT},
      {"tfrt_test.value_or.i32", kKernel<&ValueOr>, WEFT_TRAIT_NON_STRICT},
      {"tfrt_test.async_value_get", kKernel<&ExerciseGet>},
      {"tfrt_test.async_value_ref", kKernel<&ExerciseReferences>},
      {"native_async_add", kKernel<&AsyncAdd>},
  });
}

}  // namespace weft::test_kernels
