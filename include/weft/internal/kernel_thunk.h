// Turns a plain function into a WeftKernelFn.
#ifndef WEFT_INTERNAL_KERNEL_THUNK_H_
#define WEFT_INTERNAL_KERNEL_THUNK_H_

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/abi.h"
#include "weft/async_value.h"
#include "weft/execution_context.h"
#include "weft/internal/boundary.h"
#include "weft/internal/kernel_signature.h"
#include "weft/kernel_parameters.h"
#include "weft/status.h"
#include "weft/types.h"

namespace weft::internal {

inline constexpr uint32_t kAllResults = UINT32_MAX;

template <typename T>
const T* FieldAt(const WeftOp* op, size_t offset) {
  return reinterpret_cast<const T*>(reinterpret_cast<const char*>(op) + offset);
}

// Whether an instruction may go on to the next itself, rather than return it to the run loop. An
// unoptimised build would not make that a jump; the executor bounds the depth for builds between.
[[gnu::always_inline]] inline bool MayJump([[maybe_unused]] const uint32_t* stop) {
#ifdef __OPTIMIZE__
  return __builtin_expect(__atomic_load_n(stop, __ATOMIC_RELAXED) == 0, 1);
#else
  return false;
#endif
}

// Ends an instruction. It is a macro because GCC makes no tail call from an inlined function.
#define WEFT_INTERNAL_CONTINUE(next, frame, stop)             \
  if (!::weft::internal::MayJump(stop)) return {next, frame}; \
  return (next)->run(next, frame, stop)

// One execution of a kernel with signature S: reads its parameters, and stores its results.
template <typename S>
struct Invocation {
  const WeftOp* op;
  WeftFrame* frame;
  uint32_t stored = 0;  // Returned results that are set, which an exception must leave alone.
  bool failed = false;

  WeftSlot& SlotFor(size_t field) const { return SlotAt(frame, *FieldAt<uint32_t>(op, field)); }
  const uint32_t* Variadics() const { return FieldAt<uint32_t>(op, S::kLayout.VariadicAt()); }
  std::span<const uint32_t> ExtraOperands() const { return {Variadics() + 2, Variadics()[0]}; }
  std::span<const uint32_t> ExtraResults() const {
    return {Variadics() + 2 + Variadics()[0], Variadics()[1]};
  }
  const WeftOp* Next() const {
    if constexpr (S::kLayout.variadic) {
      return FieldAt<WeftOp>(op, S::kLayout.Size(size_t{Variadics()[0]} + Variadics()[1]));
    } else {
      return FieldAt<WeftOp>(op, S::kLayout.Size(0));
    }
  }

  // Lets WeftApi::fail tell which of these results the kernel had set.
  void ClearResultsSetInPlace() const {
    for (size_t i = 0; i != S::kOutputs; ++i) SlotFor(S::kLayout.ResultAt(i)) = 0;
    if constexpr (S::kVariadicResults != 0) {
      for (const uint32_t slot : ExtraResults()) SlotAt(frame, slot) = 0;
    }
  }

  template <typename P, size_t kPosition>
  decltype(auto) Read([[maybe_unused]] auto& context, [[maybe_unused]] auto& scope) const {
    constexpr Part kPart = kParameter<P>;
    [[maybe_unused]] constexpr size_t kIndex = S::Count(kPart.role, kPosition);
    if constexpr (kPart.role == Role::kOperand) {
      return Operand<P>::Read(SlotFor(S::kLayout.OperandAt(kIndex)));
    } else if constexpr (kPart.role == Role::kVariadicOperands) {
      return P(frame, ExtraOperands());
    } else if constexpr (kPart.role == Role::kVariadicResults) {
      return P(frame, ExtraResults());
    } else if constexpr (kPart.role == Role::kOutput) {
      return P(Supply<std::remove_reference_t<decltype(*std::declval<P>())>>(kIndex));
    } else if constexpr (kPart.role == Role::kContext) {
      return (context);
    } else if constexpr (kPart.role == Role::kScoped) {
      return (scope.parameter);
    } else if constexpr (kPart.role == Role::kMarker) {
      return P();
    } else {
      return ReadAttribute<P>(*FieldAt<WeftSlot>(op, S::kLayout.AttributeAt(kIndex)));
    }
  }

  template <typename P>
  static P ReadAttribute(WeftSlot word) {
    if constexpr (kParameter<P>.kind == WEFT_ATTRIBUTE_SCALAR) {
      return P(FromBits<decltype(*std::declval<P>())>(word));
    } else if constexpr (kParameter<P>.kind == WEFT_ATTRIBUTE_PREPARED) {
      return P(SlotToAddress<std::remove_reference_t<decltype(*std::declval<P>())>>(word));
    } else {
      return P(SlotToAddress<const WeftAttribute>(word));
    }
  }

  template <typename T>
  T* Supply(uint32_t index) const {
    AsyncValue value = AsyncValue::Adopt(CheckAllocated(api->supply(op, frame, index)));
    T* object = new (ObjectOf<T>(value.handle())) T();
    value.handle()->state = WEFT_VALUE_READY;
    SlotFor(S::kLayout.ResultAt(index)) = AddressToSlot(value.Release());
    return object;
  }

  template <size_t kFirst, typename R>
  [[gnu::always_inline]] void Store(R&& returned) {
    using T = std::remove_cvref_t<R>;
    if constexpr (std::is_same_v<T, Status>) {
      if (!returned.ok()) [[unlikely]]
        Fail(0, kAllResults, returned);
    } else if constexpr (kIsResult<T>) {
      constexpr size_t kCount = ReturnedParts<T>().size();
      if (returned.ok()) [[likely]]
        return Store<kFirst>(*std::forward<R>(returned));
      // The failure of everything returned is the failure of the kernel.
      kCount == S::kReturned.size() ? Fail(0, kAllResults, returned.status())
                                    : Fail(kFirst, kCount, returned.status());
      stored = kFirst + kCount;
    } else if constexpr (kIsTuple<T>) {
      StoreElements<kFirst, 0>(std::forward<R>(returned));
    } else {
      SlotFor(S::kLayout.ResultAt(kFirst)) = ToSlot(std::forward<R>(returned));
      stored = kFirst + 1;
    }
  }

  template <size_t kFirst, size_t kElement, typename R>
  [[gnu::always_inline]] void StoreElements([[maybe_unused]] R&& tuple) {
    using T = std::remove_cvref_t<R>;
    if constexpr (kElement != std::tuple_size_v<T>) {
      using Element = std::remove_cvref_t<std::tuple_element_t<kElement, T>>;
      static_assert(!std::is_same_v<Element, Status>,
                    "return Result<std::tuple<...>> to fail a kernel");
      // NOLINTBEGIN(bugprone-use-after-move): each element is moved once.
      Store<kFirst>(std::get<kElement>(std::forward<R>(tuple)));
      StoreElements<kFirst + ReturnedParts<Element>().size(), kElement + 1>(std::forward<R>(tuple));
      // NOLINTEND(bugprone-use-after-move)
    }
  }

  template <typename R>
  static WeftSlot ToSlot(R&& result) {
    using T = std::remove_cvref_t<R>;
    if constexpr (kIsUnboxed<T>) {
      return ToBits(result);
    } else if constexpr (std::is_base_of_v<AsyncValue, T>) {
      return AddressToSlot(AsyncValue(std::forward<R>(result)).Release());
    } else {
      return AddressToSlot(MakeValue<T>(std::forward<R>(result)).Release());
    }
  }

  [[gnu::always_inline]] void Fail(uint32_t first, uint32_t count, Status error) {
    api->fail(op, frame, first, count, error.Release(), failed ? 0 : 1);
    failed = true;
  }
};

inline ExecutionContext ContextOf(const WeftOp* op, WeftFrame* frame) {
  WeftContext context;
  api->get_context(op, frame, &context);
  return ExecutionContext(context);
}

// The Scope of the kernel's scoped parameter; null if it has none.
template <typename First = void, typename... Rest>
auto OpenScope([[maybe_unused]] const WeftOp* op, [[maybe_unused]] WeftFrame* frame) {
  if constexpr (std::is_void_v<First>) {
    return nullptr;
  } else if constexpr (kParameter<First>.role == Role::kScoped) {
    return typename First::Scope(op, frame);
  } else {
    return OpenScope<Rest...>(op, frame);
  }
}

template <auto kFunction, typename Pointer = decltype(+kFunction)>
struct [[gnu::visibility("hidden")]] Thunk;

template <auto kFunction, typename R, typename... Args, bool kNoexcept>
struct [[gnu::visibility("hidden")]] Thunk<kFunction, R (*)(Args...) noexcept(kNoexcept)> {
  using S = Signature<std::remove_cvref_t<R>, std::remove_cvref_t<Args>...>;

  static_assert((!std::is_rvalue_reference_v<Args> && ...),
                "other ops may read an operand, so a kernel cannot take it as T&&");
  static_assert((!std::is_pointer_v<std::remove_cvref_t<Args>> && ...),
                "a kernel takes an operand as T, const T& or T&, not as a pointer");

  template <size_t... I>
  [[gnu::always_inline]] static void Call(Invocation<S>& call,
                                          std::index_sequence<I...> /*positions*/) {
    [[maybe_unused]] auto context = [&] {
      if constexpr (S::Count(Role::kContext) != 0) {
        return ContextOf(call.op, call.frame);
      } else {
        return nullptr;
      }
    }();
    [[maybe_unused]] auto scope = OpenScope<std::remove_cvref_t<Args>...>(call.op, call.frame);
    constexpr bool kScoped = S::Count(Role::kScoped) != 0;
    if constexpr (std::is_void_v<R>) {
      kFunction(call.template Read<std::remove_cvref_t<Args>, I>(context, scope)...);
      if constexpr (kScoped) scope.Check();
    } else if constexpr (kScoped) {
      std::remove_cvref_t<R> returned =
          kFunction(call.template Read<std::remove_cvref_t<Args>, I>(context, scope)...);
      scope.Check();
      call.template Store<S::kOutputs>(std::move(returned));
    } else {
      call.template Store<S::kOutputs>(
          kFunction(call.template Read<std::remove_cvref_t<Args>, I>(context, scope)...));
    }
  }

  // Not noexcept, which would keep the compiler from jumping to the next op.
  static WeftNext Run(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
    const WeftOp* next = nullptr;
    {
      Invocation<S> call{op, frame};
      call.ClearResultsSetInPlace();
      try {
        Call(call, std::index_sequence_for<Args...>());
      } catch (...) {
        call.Fail(call.stored, kAllResults, CurrentExceptionStatus());
      }
      next = call.Next();
      if (call.failed) [[unlikely]]
        return {next, frame};
    }
    WEFT_INTERNAL_CONTINUE(next, frame, stop);
  }
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_KERNEL_THUNK_H_
