#include "weft/executor/async_control.h"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "weft/executor/publishing_call.h"
#include "weft/host_context/value.h"
#include "weft/kernel.h"

namespace weft {
namespace {

using Values = absl::InlinedVector<AsyncValue, 8>;

// Keeps the results of tfrt.once apart from the run's other resources.
constexpr char kOncePrefix = internal::kRequestDataPrefix + 1;

Values QueueCall(const CallSite& site, const WeftFunction& callee,
                 const Variadic<AsyncValue>& operands) {
  Values results(callee.result_count());
  if (WeftTask* task =
          PrepareCall(site, callee, Values(operands.begin(), operands.end()), results)) {
    site.run->scheduler().Continue(task);
  }
  return results;
}

void Call(Variadic<AsyncValue> operands, VariadicResults results, const ExecutionContext& context) {
  const CallSite site = CallSite::Of(*context.handle());
  results.SetAll(QueueCall(site, *site.op->callees[0], operands));
}

void Branch(const AsyncValue& selector, Variadic<AsyncValue> operands, VariadicResults results,
            const ExecutionContext& context) {
  const CallSite site = CallSite::Of(*context.handle());
  const size_t branch = std::min<size_t>(selector.handle()->word, site.op->callees.size() - 1);
  results.SetAll(QueueCall(site, *site.op->callees[branch], operands));
}

void Once(Variadic<AsyncValue> operands, VariadicResults results, const ExecutionContext& context) {
  const CallSite site = CallSite::Of(*context.handle());
  const WeftFunction& callee = *site.op->callees[0];
  auto first_call = [&] { return MakeValue<Values>(QueueCall(site, callee, operands)).Release(); };
  WeftValue* shared = site.run->own_resources().Find(
      kOncePrefix + std::string(callee.name()),
      [](void* call) { return (*static_cast<decltype(first_call)*>(call))(); }, &first_call);
  results.SetAll(AsyncValue::Share(shared).Get<Values>());
}

// Starts each pass of a loop as soon as it is known to be needed, so that passes overlap as far as
// their data allows. It is a task that queues itself again for each pass, and deletes itself.
class AsyncLoop : private WeftTask {
 public:
  // `control` is the first condition, or the number of passes.
  static void Start(const AsyncValue& control, Variadic<AsyncValue> operands,
                    VariadicResults results, const ExecutionContext& context) {
    auto loop = std::make_unique<AsyncLoop>(CallSite::Of(*context.handle()), control, operands);
    for (size_t i = 0; i < results.size(); ++i) results.Set(i, loop->results_[i].value());
    AddPendingWork(*loop->site_.run, sizeof(AsyncLoop), *loop->site_.op);
    Queue(loop.release());
  }

  AsyncLoop(const CallSite& site, const AsyncValue& control, const Variadic<AsyncValue>& operands)
      : WeftTask{},
        site_(site),
        carried_(operands.begin(), operands.end()),
        results_(operands.size()) {
    if (site.op->kind == OpKind::kRepeat) {
      passes_left_ = control.Get<int32_t>();
    } else {
      condition_ = control;
    }
  }

 private:
  // A marked pass starts only when the mark before last has ended, which bounds the frames alive.
  static constexpr uint32_t kPassesPerMark = 32;

  static void Queue(WeftTask* task) {
    task->run = [](WeftTask* self) { static_cast<AsyncLoop*>(self)->Step(); };
    static_cast<AsyncLoop*>(task)->site_.run->scheduler().Continue(task);
  }

  // If it returns true, the loop goes on from another task.
  bool WaitFor(const AsyncValue& value) {
    run = &Queue;
    return value && TryWait(value.handle(), this);
  }

  void Step() noexcept {
    if (WaitFor(condition_)) return;
    if (condition_ && !condition_.status().ok()) {
      for (const AsyncValue& value : carried_) {
        if (WaitFor(value)) return;
      }
      return End(condition_.status());
    }
    if (condition_ ? !condition_.Get<bool>() : passes_left_ <= 0) return End({});
    const bool marked = (passes_started_ + 1) % kPassesPerMark == 0;
    if (marked && WaitFor(older_mark_)) return;
    if (WeftError* reason = site_.run->cancellation()) return End(Status::Share(reason));

    WeftTask* pass = nullptr;
    try {
      const WeftFunction& body = *site_.op->callees[0];
      Values next(body.result_count());
      if (marked) older_mark_ = std::move(newer_mark_);
      pass = PrepareCall(site_, body, carried_, next, marked ? &newer_mark_ : nullptr);
      carried_ = std::move(next);
    } catch (...) {
      return End(CurrentExceptionStatus());
    }
    if (condition_) {
      condition_ = std::move(carried_.back());
      carried_.pop_back();
    } else {
      --passes_left_;
    }
    ++passes_started_;
    // The pass's own tasks go on top of this one, so its results are often ready for the next.
    Queue(this);
    if (pass != nullptr) pass->run(pass);
  }

  void End(const Status& failure) {
    Run& owner = *site_.run;
    for (size_t i = 0; i < results_.size(); ++i) {
      AsyncValue value = std::move(carried_[i]);
      failure.ok() ? results_[i].Forward(std::move(value)) : results_[i].SetError(failure);
    }
    delete this;
    owner.Release(sizeof(AsyncLoop));
  }

  const CallSite site_;
  Values carried_;
  std::vector<AnyPromise> results_;
  AsyncValue condition_;  // Empty for a counted loop.
  int32_t passes_left_ = 0;
  uint32_t passes_started_ = 0;
  AsyncValue older_mark_;
  AsyncValue newer_mark_;
};

template <auto kFunction, uint32_t kTraits = 0>
constexpr WeftKernel kDescriptor = [] {
  WeftKernel descriptor = *kKernel<kFunction>.signature;
  descriptor.run = kKernel<kFunction>.run;
  descriptor.traits = kTraits;
  return descriptor;
}();

}  // namespace

const WeftKernel& AsyncControlKernel(OpKind kind) {
  switch (kind) {
    case OpKind::kCall:
      return kDescriptor<&Call>;
    case OpKind::kNonStrictCall:
      return kDescriptor<&Call, WEFT_TRAIT_NON_STRICT>;
    case OpKind::kOnce:
      return kDescriptor<&Once>;
    case OpKind::kIf:
    case OpKind::kCase:
      return kDescriptor<&Branch>;
    default:
      return kDescriptor<&AsyncLoop::Start>;
  }
}

}  // namespace weft
