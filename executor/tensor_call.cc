// Calls from outside whose arguments and results are all tensors.
#include <algorithm>
#include <cstring>
#include <optional>
#include <span>

#include "absl/cleanup/cleanup.h"
#include "weft/executor/frame.h"
#include "weft/executor/op_error.h"
#include "weft/executor/outside_call.h"
#include "weft/host_context/core_replayer.h"
#include "weft/host_context/value.h"
#include "weft/program.h"
#include "weft/tensor.h"

namespace weft {
namespace {

using internal::SlotToAddress;

// A call's arguments, then its results, in memory that the thread reuses.
class Slots {
 public:
  explicit Slots(size_t count)
      : bytes_((count + 1) * sizeof(WeftSlot)),
        slots_(static_cast<WeftSlot*>(
            internal::CheckAllocated(ThreadState::Get().blocks.Allocate(bytes_)))) {}
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;
  ~Slots() { ThreadState::Get().blocks.Free(slots_, BlockCache::ClassOf(bytes_)); }

  WeftSlot* get() const { return slots_; }

 private:
  size_t bytes_;
  WeftSlot* slots_;
};

void Release(std::span<const WeftSlot> handles) {
  for (const WeftSlot handle : handles) ReleaseValue(SlotToAddress<WeftValue>(handle));
}

bool Overlap(const Tensor& a, const Tensor& b) {
  const auto first = reinterpret_cast<uintptr_t>(a.data());
  const auto second = reinterpret_cast<uintptr_t>(b.data());
  return first <= second ? second - first < a.byte_size() : first - second < b.byte_size();
}

Status CheckSignature(const WeftFunction& function, size_t arguments, size_t results) {
  if (arguments == function.argument_count() && results == function.result_count() &&
      function.has_only_handles) [[likely]]
    return {};
  WEFT_RETURN_IF_ERROR(CheckArgumentCount(function, arguments));
  if (results != function.result_count()) {
    return OpError(function.boundary, "has ", Count(function.result_count(), "result"),
                   ", but was asked for ", results);
  }
  return OpError(function.boundary, "has an argument or a result that is not a tensor");
}

// Kernels may write straight into the results only if that cannot change what others read.
Result<bool> MayWriteDirectly(const WeftFunction& function,
                              std::span<const Tensor* const> arguments,
                              std::span<const Tensor> results) {
  bool may = true;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].size() == 0) continue;
    for (const Tensor* argument : arguments) may = may && !Overlap(results[i], *argument);
    for (size_t other = 0; other < i; ++other) {
      if (results[other].size() != 0 && Overlap(results[i], results[other]))
        return OpError(function.boundary, "was given the same memory for results ", other, " and ",
                       i);
    }
  }
  return may;
}

Status CheckResults(const WeftFunction& function, std::span<const WeftSlot> returned,
                    std::span<const Tensor> results) {
  for (size_t i = 0; i < results.size(); ++i) {
    WeftValue* value = SlotToAddress<WeftValue>(returned[i]);
    if (!SameType(value->type, TypeOf<Tensor>()))
      return Mismatch(function.boundary, "result", i, "a tensor", value->type->name);
    const Tensor& found = *internal::ObjectOf<Tensor>(value);
    if (results[i].size() == 0) continue;
    if (found.dtype() != results[i].dtype() || found.dtype() == WEFT_DTYPE_STRING ||
        !std::ranges::equal(found.shape().extents(), results[i].shape().extents()) ||
        found.size() == 0) {
      return OpError(function.boundary, "gives ", found.TypeAndShape(), " as result ", i,
                     ", which cannot be written to a tensor of ", results[i].TypeAndShape());
    }
  }
  return {};
}

Status Deliver(const WeftFunction& function, std::span<const WeftSlot> returned,
               std::span<Tensor> results) {
  const absl::Cleanup release = [&] { Release(returned); };
  WEFT_RETURN_IF_ERROR(CheckResults(function, returned, results));
  for (size_t i = 0; i < results.size(); ++i) {
    WeftValue* value = SlotToAddress<WeftValue>(returned[i]);
    Tensor& found = *internal::ObjectOf<Tensor>(value);
    if (results[i].size() != 0) {
      if (found.data() != results[i].data())
        std::memmove(results[i].data(), found.data(), found.byte_size());
    } else if (value->owner == nullptr &&
               __atomic_load_n(&value->references, __ATOMIC_ACQUIRE) == 1) {
      results[i] = std::move(found);
    } else {
      results[i] = found;
    }
  }
  return {};
}

// The sequence of core ops that is all of the function's present plan, or null.
const Sequence* WholeSequence(const WeftFunction& function) {
  const Plan* plan = function.routine(Entry::kNested).plan();
  if (plan == nullptr || plan->sequences.size() != 1) return nullptr;
  const Sequence& sequence = *plan->sequences[0];
  if ((sequence.first_op->kernel->traits & WEFT_TRAIT_CORE_OP) == 0) return nullptr;
  const CoreSequence& core = static_cast<const CoreReplayer&>(*sequence.replayer).sequence;
  return core.ops.size() == function.ops.size() && core.outputs.size() == function.result_count()
             ? &sequence
             : nullptr;
}

// Returns false if the function must be called as usual: so also for an error, which that reports,
// and when it is this thread's turn to see whether the plan is still the best.
bool RunWholeSequence(const WeftFunction& function, std::span<const Tensor* const> arguments,
                      std::span<Tensor> results) {
  const Sequence* sequence = WholeSequence(function);
  Host& host = *function.program.host;
  ThreadState& thread = ThreadState::Get();
  if (sequence == nullptr || thread.calls_until_sample <= 0 || !host.CheckOpen().ok()) return false;
  --thread.calls_until_sample;
  for (const TensorArgument& wanted : function.tensor_arguments) {
    if (!wanted.Accepts(*arguments[wanted.position])) return false;
  }
  const Slots memory(sequence->inputs.size());
  const std::span inputs(reinterpret_cast<const Tensor**>(memory.get()), sequence->inputs.size());
  std::ranges::transform(sequence->inputs, inputs.begin(), [&](SlotOffset slot) {
    return arguments[(Site::OffsetOf(slot) - WeftFrame::ArgumentSlot(0)) / sizeof(WeftSlot)];
  });

  const Scheduler::Scope scope(host.scheduler(), thread);
  Run* run = internal::CheckAllocated(Run::Start(function.program, thread));
  scope.Call(run);
  const bool succeeded = static_cast<CoreReplayer&>(*sequence->replayer)
                             .RunAsFunction({run, sequence->first_op, 0}, inputs, results);
  run->Leave(thread);
  return succeeded;
}

// A failed or cancelled call may give its results while kernels still use the caller's memory.
Status CallAndFinish(const WeftFunction& function, const WeftSlot* arguments, WeftSlot* results,
                     const RequestContext& request, const Destinations* destinations) {
  Status status = CallFromOutside(function, arguments, results, &request, destinations);
  Scheduler::Scope(function.program.host->scheduler(), ThreadState::Get())
      .Await(request.Finished().handle());
  return status;
}

}  // namespace

Status Function::CallWithTensors(std::span<const Tensor* const> arguments,
                                 std::span<Tensor> results,
                                 const RequestContext* request) const noexcept {
  try {
    const WeftFunction& function = *function_;
    WEFT_RETURN_IF_ERROR(CheckSignature(function, arguments.size(), results.size()));
    WEFT_ASSIGN_OR_RETURN(const bool is_direct, MayWriteDirectly(function, arguments, results));
    if (request == nullptr && is_direct && RunWholeSequence(function, arguments, results))
      return {};
    std::optional<RequestContext> own_request;
    if (request == nullptr && function.may_suspend) request = &own_request.emplace();

    const Slots slots(arguments.size() + results.size());
    size_t made = 0;
    absl::Cleanup release = [&] { Release({slots.get(), made}); };
    for (; made < arguments.size(); ++made)
      slots.get()[made] = internal::AddressToSlot(MakeValue<Tensor>(*arguments[made]).Release());
    std::move(release).Cancel();

    const Destinations destinations = {&function, is_direct ? results : std::span<Tensor>()};
    WeftSlot* const returned = slots.get() + made;
    WEFT_RETURN_IF_ERROR(
        request == nullptr
            ? CallFromOutside(function, slots.get(), returned, nullptr, &destinations)
            : CallAndFinish(function, slots.get(), returned, *request, &destinations));
    return Deliver(function, {returned, results.size()}, results);
  } catch (...) {
    return CurrentExceptionStatus();
  }
}

}  // namespace weft
