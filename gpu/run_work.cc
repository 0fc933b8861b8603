#include "weft/gpu/run_work.h"

#include <new>

#include "weft/execution_context.h"
#include "weft/gpu/completion.h"

namespace weft::gpu {
namespace {

AllocationHook* HookOf(const WeftContext& context) {
  const auto* hook = ExecutionContext(context).FindResource<std::shared_ptr<AllocationHook>>(
      AllocationHook::kResourceName);
  return hook != nullptr ? hook->get() : nullptr;
}

}  // namespace

RunWork::RunWork(const WeftContext& context)
    : hook(HookOf(context)),
      spans(context.run->device_spans() != nullptr ? std::make_unique<SpanLog>() : nullptr),
      first_op_(context) {}

RunWork& RunWork::Start(const WeftContext& context) {
  std::unique_ptr<RunWork> made(new RunWork(context));
  DeviceWork* existing = nullptr;
  return context.run->device_work().compare_exchange_strong(existing, made.get())
             ? *made.release()
             : static_cast<RunWork&>(*existing);
}

// No op of the run is left, so the footprint needs no lock.
void RunWork::Finish() noexcept {
  Run& run = *first_op_.run;
  while (!footprint.last_turns.empty()) {
    const Point turn = footprint.last_turns.back();
    footprint.last_turns.pop_back();
    if (turn.queue->HasPassed(turn.ticket)) continue;
    return WhenPassed(turn, run, Urgency::kRelaxed, [this](const Status& outcome) {
      // Which op caused a fault cannot be known, so it has no place.
      if (!outcome.ok() && !reported_.exchange(true)) first_op_.run->host().Report(outcome);
      Finish();
    });
  }
  if (spans == nullptr) return End();
  try {
    Post(run, true, [this] {
      spans->Deliver(*first_op_.run->device_spans());
      End();
    });
  } catch (const std::bad_alloc&) {
    End();
  }
}

void RunWork::End() noexcept {
  Run& run = *first_op_.run;
  run.device_work() = nullptr;
  delete this;
  run.Release(1);
}

}  // namespace weft::gpu
