// A loaded program, and its functions.
#ifndef WEFT_PROGRAM_H_
#define WEFT_PROGRAM_H_

#include <array>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/abi.h"
#include "weft/async_value.h"
#include "weft/host_context.h"
#include "weft/internal/typed_call.h"
#include "weft/request_context.h"
#include "weft/status.h"
#include "weft/types.h"

namespace weft {

class BoundProgram;
class Tensor;
template <typename Signature>
class TypedFunction;

// A function of a program, called with values of any type. It keeps the program alive.
//
// Thread safety: any number of threads may call at once. A call starts on its caller's thread.
class WEFT_EXPORT Function {
 public:
  std::string_view name() const;
  Location location() const;
  // As the program spells them.
  std::vector<std::string_view> argument_types() const;
  std::vector<std::string_view> result_types() const;
  // The same for the attributes `weft.name` and `weft.shape` of each, which are empty if absent.
  struct Label {
    std::string_view name;
    std::string_view shape;
  };
  std::vector<Label> argument_labels() const;
  std::vector<Label> result_labels() const;

  // Returns once every result is ready, as a value or an error. Fails, and runs nothing, if the
  // number of arguments or the type of a ready one is wrong. Arguments may be pending.
  Result<std::vector<AsyncValue>> Call(std::span<const AsyncValue> arguments = {},
                                       const RequestContext* request = nullptr) const;
  // The same, but returns without waiting for queued work, so results may be pending.
  Result<std::vector<AsyncValue>> Start(std::span<const AsyncValue> arguments = {},
                                        const RequestContext* request = nullptr) const;

  // For a function whose arguments and results are all tensors. It returns, with the first error
  // among the results, only when nothing uses these tensors any more. A result that has elements on
  // entry gets the values written into them, and must have the right type and shape. The others are
  // set.
  Status CallWithTensors(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                         const RequestContext* request = nullptr) const noexcept;

  // Checks the types once, for calls that cost only nanoseconds: As<int32_t(int32_t, int32_t)>().
  // Several results are a std::tuple, and none is void.
  template <typename Signature>
  Result<TypedFunction<Signature>> As() const {
    WEFT_RETURN_IF_ERROR(CheckTypes(TypedFunction<Signature>::kArgumentTypes,
                                    TypedFunction<Signature>::Results::kTypes));
    return TypedFunction<Signature>(*this);
  }

  const WeftFunction* handle() const { return function_.get(); }

 private:
  friend class Program;
  template <typename Signature>
  friend class TypedFunction;

  explicit Function(std::shared_ptr<const WeftFunction> function)
      : function_(std::move(function)) {}

  Status CheckTypes(std::span<const WeftType* const> arguments,
                    std::span<const WeftType* const> results) const;
  // Takes the handles among `arguments`. Sets every result, or none and returns the first error.
  Status CallWithSlots(const WeftSlot* arguments, WeftSlot* results,
                       const RequestContext* request) const noexcept;

  std::shared_ptr<const WeftFunction> function_;
};

// A function whose C++ signature has been checked. A call fails with the first error among the
// function's results.
template <typename R, typename... Args>
class TypedFunction<R(Args...)> {
 public:
  using Results = internal::TypedResults<R>;
  // Status for a void function, else Result<R>.
  using Outcome = typename Results::Outcome;

  Outcome Call(Args... arguments, const RequestContext* request = nullptr) const {
    std::array<WeftSlot, Results::kTypes.size()> results;
    if (Status status = function_.CallWithSlots(
            internal::ToSlots<std::remove_cvref_t<Args>...>(std::forward<Args>(arguments)...)
                .data(),
            results.data(), request);
        !status.ok()) {
      return status;
    }
    return Results::FromSlots(results);
  }

  // Calls `done(Outcome)` once, on whichever thread completes the last result, which may be this
  // one before the call returns. It should be quick, and must not throw.
  template <typename Callback>
  void CallAsync(Args... arguments, Callback done, const RequestContext* request = nullptr) const {
    const std::array<AsyncValue, sizeof...(Args)> values = {
        MakeValue<std::remove_cvref_t<Args>>(std::forward<Args>(arguments))...};
    Result<std::vector<AsyncValue>> started = function_.Start(values, request);
    if (!started.ok()) return done(Outcome(started.status()));
    WhenAllReady(*std::move(started),
                 [done = std::move(done)](std::span<const AsyncValue> results) mutable {
                   done(Results::FromValues(results));
                 });
  }

 private:
  friend class Function;
  static constexpr std::array<const WeftType*, sizeof...(Args)> kArgumentTypes = {
      TypeOf<std::remove_cvref_t<Args>>()...};

  explicit TypedFunction(Function function) : function_(std::move(function)) {}

  Function function_;
};

// A compiled program, checked against a host's kernels and ready to run. Copies share it.
class WEFT_EXPORT Program {
 public:
  // Loads the bytes of a .weft file. On failure, Status::next() leads through every problem found,
  // such as each unknown kernel.
  static Result<Program> Load(const HostContext& host, std::string bytes);
  // The same with no copy, as for a mapped file. The bytes must be aligned as malloc's are, and
  // stay unchanged for as long as `owner` is kept.
  static Result<Program> Load(const HostContext& host, std::string_view bytes,
                              std::shared_ptr<const void> owner);
  // It reads the file whole, which may then change.
  static Result<Program> LoadFile(const HostContext& host, const std::filesystem::path& path);

  // In text order.
  std::vector<Function> functions() const;
  // NOT_FOUND suggests the nearest name.
  Result<Function> Find(std::string_view name) const;

  template <typename Signature>
  Result<TypedFunction<Signature>> Find(std::string_view name) const {
    WEFT_ASSIGN_OR_RETURN(const Function function, Find(name));
    return function.As<Signature>();
  }

  // Finds, checks and calls in one step: program.Call<int32_t>("add", 1, 2).
  template <typename R, typename... Args>
  typename TypedFunction<R(Args...)>::Outcome Call(std::string_view name, Args... arguments) const {
    WEFT_ASSIGN_OR_RETURN(const auto function, Find<R(Args...)>(name));
    return function.Call(std::move(arguments)...);
  }

  // The target string that it was compiled for; empty if it has no tensor ops.
  std::string_view target() const;

  const BoundProgram& bound() const { return *program_; }

 private:
  explicit Program(std::shared_ptr<const BoundProgram> program) : program_(std::move(program)) {}

  std::shared_ptr<const BoundProgram> program_;
};

}  // namespace weft

#endif  // WEFT_PROGRAM_H_
