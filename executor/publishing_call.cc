#include "weft/executor/publishing_call.h"

#include "weft/executor/strand_instructions.h"
#include "weft/executor/tracer.h"
#include "weft/host_context/value.h"
#include "weft/types.h"

namespace weft {
namespace {

using internal::AddressToSlot;

bool AreReady(const WeftFunction& function, std::span<const AsyncValue> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const WeftType* found = arguments[i].type();
    const WeftType* wanted = function.DeclaredType(i);
    if (found == nullptr || (wanted != nullptr && !SameType(wanted, found))) return false;
  }
  return true;
}

// A second reference to a value that no other thread has seen.
WeftValue* PromiseOf(const AsyncValue& value) {
  value.handle()->references = 2;
  return value.handle();
}

}  // namespace

WeftTask* PrepareCall(const CallSite& site, const WeftFunction& function,
                      std::span<const AsyncValue> arguments, std::span<AsyncValue> results,
                      AsyncValue* joined) {
  for (AsyncValue& result : results)
    result = AsyncValue::Adopt(internal::CheckAllocated(NewValue(nullptr)));
  if (joined != nullptr)
    *joined = AsyncValue::Adopt(internal::CheckAllocated(NewValue(TypeOf<Chain>())));

  Run& run = *site.run;
  const bool ready = AreReady(function, arguments);
  WeftFrame* frame =
      NewFrame(function.routine(ready ? Entry::kPublishing : Entry::kPendingArguments), run,
               site.depth, *site.op);
  if (frame == nullptr) {
    const auto fail = [&](const AsyncValue& value) {
      FailValue(PromiseOf(value), Status::Share(run.cancellation()).Release());
    };
    for (const AsyncValue& result : results) fail(result);
    if (joined != nullptr) fail(*joined);
    return nullptr;
  }

  AddPendingWork(run, frame->plan->frame_bytes, *site.op);
  for (size_t i = 0; i < arguments.size(); ++i) {
    frame->slot(WeftFrame::ArgumentSlot(i)) =
        ready && IsUnboxed(function.DeclaredType(i))
            ? arguments[i].handle()->word
            : AddressToSlot(AsyncValue(arguments[i]).Release());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    frame->slot(WeftFrame::ArgumentSlot(arguments.size() + i)) =
        AddressToSlot(PromiseOf(results[i]));
  }
  frame->joined = joined != nullptr ? PromiseOf(*joined) : nullptr;
  if (run.tracer != nullptr) run.tracer->Enter(*frame, site.activation, *site.op);
  return StrandTask::Prepare(frame, frame->plan->first_task, frame->plan->first);
}

}  // namespace weft
