// Calls from outside.
#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "weft/executor/op_error.h"
#include "weft/executor/outside_call.h"
#include "weft/executor/publishing_call.h"
#include "weft/executor/run_loop.h"
#include "weft/executor/tracer.h"
#include "weft/host_context/request.h"
#include "weft/host_context/value.h"
#include "weft/program.h"

namespace weft {
namespace {

using internal::AddressToSlot;
using internal::SlotToAddress;

std::vector<std::string_view> Spell(const WeftFunction& function, std::span<const StringId> types) {
  std::vector<std::string_view> names;
  for (const StringId type : types) names.emplace_back(function.program.def.strings[type]);
  return names;
}

// One that is pending or holds something else is left for its readers to refuse.
Status CheckTensorArguments(const WeftFunction& function, auto value_at) {
  for (const TensorArgument& wanted : function.tensor_arguments) {
    WeftValue* value = value_at(wanted.position);
    if (!internal::IsReady(value) || value->error != nullptr ||
        !SameType(value->type, TypeOf<Tensor>()))
      continue;
    if (const Tensor& tensor = *internal::ObjectOf<Tensor>(value); !wanted.Accepts(tensor))
        [[unlikely]] {
      return Mismatch(function.boundary, "argument", wanted.position,
                      function.program.def.strings[function.def.value_types[wanted.position]],
                      tensor.TypeAndShape());
    }
  }
  return {};
}

[[gnu::noinline]] Status CheckTensorSlots(const WeftFunction& function,
                                          const WeftSlot* arguments) noexcept {
  try {
    return CheckTensorArguments(function,
                                [&](size_t i) { return SlotToAddress<WeftValue>(arguments[i]); });
  } catch (...) {
    return CurrentExceptionStatus();
  }
}

Status CheckArguments(const WeftFunction& function, std::span<const AsyncValue> arguments) {
  WEFT_RETURN_IF_ERROR(CheckArgumentCount(function, arguments.size()));
  for (size_t i = 0; i < arguments.size(); ++i) {
    const WeftType* wanted = function.DeclaredType(i);
    const WeftType* found = arguments[i].type();
    if (!arguments[i] || (wanted != nullptr && found != nullptr && !SameType(wanted, found))) {
      return Mismatch(function.boundary, "argument", i,
                      function.program.def.strings[function.def.value_types[i]],
                      arguments[i] ? found->name : "an empty async value");
    }
  }
  return CheckTensorArguments(function, [&](size_t i) { return arguments[i].handle(); });
}

// Sets `results`, and with `wait` returns only when they are ready. Clears `dropped` once the call
// has its own references to the arguments. May throw.
Status CallWithValues(const WeftFunction& function, std::span<const AsyncValue> arguments,
                      std::span<AsyncValue> results, const RequestContext* request, bool wait,
                      std::span<AsyncValue> dropped = {},
                      const Destinations* destinations = nullptr) {
  Host& host = *function.program.host;
  WEFT_RETURN_IF_ERROR(host.CheckOpen());
  ThreadState& thread = ThreadState::Get();
  Scheduler::Scope scope(host.scheduler(), thread);
  if (wait && function.may_suspend) scope.WillAwait();
  Run* run = internal::CheckAllocated(Run::Start(function.program, thread));
  AsyncValueRef<Chain> ended;
  const absl::Cleanup leave = [&] {
    run->Leave(thread);
    if (ended) scope.Await(ended.handle());
  };

  scope.Call(run);
  run->destinations = destinations;
  // A failed or cancelled call may give its results while kernels still use the caller's memory.
  if (destinations != nullptr) ended = run->Ended();

  Tracer* tracer = request != nullptr ? request->request()->tracer.get() : nullptr;
  if (tracer != nullptr && tracer->Follows(function.program)) {
    run->tracer = tracer;
    run->stop = Run::kTraced;
  }
  WeftTask* start = PrepareCall({run, &function.boundary}, function, arguments, results);
  std::ranges::fill(dropped, AsyncValue());
  Status status;
  try {
    if (request != nullptr) run->Join(request->request(), results);
  } catch (...) {
    // The frame is set up, so it must run to its end, but it need not run any op.
    status = CurrentExceptionStatus();
    run->Cancel(status);
  }
  if (start != nullptr) start->run(start);
  for (const AsyncValue& result : results) {
    if (wait && status.ok()) scope.Await(result.handle());
  }
  return status;
}

Result<std::vector<AsyncValue>> CheckAndCall(const WeftFunction& function,
                                             std::span<const AsyncValue> arguments,
                                             const RequestContext* request, bool wait) {
  try {
    WEFT_RETURN_IF_ERROR(CheckArguments(function, arguments));
    std::vector<AsyncValue> results(function.result_count());
    WEFT_RETURN_IF_ERROR(CallWithValues(function, arguments, results, request, wait));
    return results;
  } catch (...) {
    return CurrentExceptionStatus();
  }
}

void ReleaseArguments(const WeftFunction& function, const WeftSlot* arguments) {
  for (size_t i = 0; i < function.argument_count(); ++i) {
    if (!IsUnboxed(function.DeclaredType(i))) ReleaseValue(SlotToAddress<WeftValue>(arguments[i]));
  }
}

// Function::CallWithSlots for any function and request.
[[gnu::noinline]] Status CallThroughValues(const WeftFunction& function, const WeftSlot* arguments,
                                           WeftSlot* results, const RequestContext* request,
                                           const Destinations* destinations) noexcept {
  try {
    absl::InlinedVector<AsyncValue, 8> values;
    {
      const absl::Cleanup release = [&] { ReleaseArguments(function, arguments); };
      for (size_t i = 0; i < function.argument_count(); ++i) {
        const WeftType* type = function.DeclaredType(i);
        values.push_back(
            IsUnboxed(type)
                ? AsyncValue::Adopt(internal::CheckAllocated(BoxBits(type, arguments[i])))
                : AsyncValue::Share(SlotToAddress<WeftValue>(arguments[i])));
      }
    }
    values.resize(values.size() + function.result_count());
    const std::span returned = std::span(values).subspan(function.argument_count());
    const std::span given = std::span(values).first(function.argument_count());
    WEFT_RETURN_IF_ERROR(
        CallWithValues(function, given, returned, request, true, given, destinations));
    for (const AsyncValue& value : returned) WEFT_RETURN_IF_ERROR(value.status());
    for (size_t i = 0; i < returned.size(); ++i) {
      results[i] = IsUnboxed(function.DeclaredResultType(i)) ? returned[i].handle()->word
                                                             : AddressToSlot(returned[i].Release());
    }
    return {};
  } catch (...) {
    return CurrentExceptionStatus();
  }
}

// The first error among an ended call's results. If there is one, releases the results.
[[gnu::noinline]] Status DropFailedResults(WeftFrame* frame) {
  Status status;
  for (const SlotOffset result : frame->plan->Returned()) {
    if (status.ok()) status = Status::Share(frame->ResultError(Site::OffsetOf(result)));
  }
  for (const SlotOffset result : frame->plan->Returned()) {
    if (!status.ok() && (result & Site::kOwned) != 0)
      AsyncValue::Adopt(frame->handle(Site::OffsetOf(result)));
  }
  return status;
}

}  // namespace

Status CheckArgumentCount(const WeftFunction& function, size_t given) {
  if (given == function.argument_count()) return {};
  return OpError(function.boundary, "takes ", Count(function.argument_count(), "argument"),
                 ", but was given ", given);
}

std::string_view Function::name() const { return function_->name(); }

Location Function::location() const { return function_->boundary.location(); }

std::vector<std::string_view> Function::argument_types() const {
  return Spell(*function_,
               std::span(function_->def.value_types).first(function_->argument_count()));
}

std::vector<std::string_view> Function::result_types() const {
  return Spell(*function_, function_->def.result_types);
}

Result<std::vector<AsyncValue>> Function::Call(std::span<const AsyncValue> arguments,
                                               const RequestContext* request) const {
  return CheckAndCall(*function_, arguments, request, true);
}

Result<std::vector<AsyncValue>> Function::Start(std::span<const AsyncValue> arguments,
                                                const RequestContext* request) const {
  return CheckAndCall(*function_, arguments, request, false);
}

Status Function::CheckTypes(std::span<const WeftType* const> arguments,
                            std::span<const WeftType* const> results) const {
  const WeftFunction& function = *function_;
  WEFT_RETURN_IF_ERROR(CheckArgumentCount(function, arguments.size()));
  if (results.size() != function.result_count()) {
    return OpError(function.boundary, "has ", Count(function.result_count(), "result"),
                   ", but the C++ signature has ", results.size());
  }
  const auto check = [&](const char* what, size_t position, ValueId value,
                         const WeftType* given) -> Status {
    const WeftType* known = function.known_types[value];
    if (IsUnboxed(function.DeclaredType(value)) == IsUnboxed(given) &&
        (known == nullptr || SameType(known, given)))
      return {};
    const std::string& label = function.program.def.strings[function.def.value_types[value]];
    return Mismatch(function.boundary, what, position,
                    known != nullptr && !IsUnboxed(known) ? known->name : label,
                    absl::StrCat(given->name, " in the C++ signature"));
  };
  for (size_t i = 0; i < arguments.size(); ++i)
    WEFT_RETURN_IF_ERROR(check("argument", i, i, arguments[i]));
  for (size_t i = 0; i < results.size(); ++i)
    WEFT_RETURN_IF_ERROR(check("result", i, function.def.returned[i], results[i]));
  return {};
}

Status Function::CallWithSlots(const WeftSlot* arguments, WeftSlot* results,
                               const RequestContext* request) const noexcept {
  return CallFromOutside(*function_, arguments, results, request, nullptr);
}

// A function that cannot suspend needs no async values: it runs as a nested call with no parent.
Status CallFromOutside(const WeftFunction& function, const WeftSlot* arguments, WeftSlot* results,
                       const RequestContext* request, const Destinations* destinations) noexcept {
  if (!function.tensor_arguments.empty()) {
    if (Status status = CheckTensorSlots(function, arguments); !status.ok()) {
      ReleaseArguments(function, arguments);
      return status;
    }
  }
  Host& host = *function.program.host;
  ThreadState& thread = ThreadState::Get();
  Run* run = !function.may_suspend && request == nullptr && host.CheckOpen().ok()
                 ? Run::Start(function.program, thread)
                 : nullptr;
  if (run == nullptr) return CallThroughValues(function, arguments, results, request, destinations);
  run->destinations = destinations;

  Scheduler::Scope scope(host.scheduler(), thread);
  const absl::Cleanup leave = [&] { run->Leave(thread); };
  WeftFrame* frame = NewFrame(function.routine(Entry::kNested), *run, 0, function.boundary);
  if (frame == nullptr) {
    ReleaseArguments(function, arguments);
    return Status::Share(run->cancellation());
  }
  frame->parent = nullptr;
  for (size_t i = 0; i < function.argument_count(); ++i)
    frame->slot(WeftFrame::ArgumentSlot(i)) = arguments[i];
  scope.Call(run);
  if (RunFrom({frame->plan->first, frame}, thread) == nullptr) scope.Await(&run->returned);

  Status status = frame->has_errors() ? DropFailedResults(frame) : Status();
  for (const SlotOffset result : frame->plan->Returned())
    *results++ = frame->slot(Site::OffsetOf(result));
  frame->Free();
  return status;
}

}  // namespace weft
