#include "weft/executor/jobs.h"

#include <cstddef>
#include <utility>

#include "weft/executor/publishing_call.h"
#include "weft/executor/strand_instructions.h"
#include "weft/executor/tracer.h"
#include "weft/host_context/value.h"

namespace weft {
namespace {

// Pending bytes that an ended job has not given back yet. The next job can take them over, which
// spares a chain of jobs two locked instructions each.
struct Credit {
  Run* run;
  size_t bytes;
};
constinit thread_local Credit credit = {};

// If a strand of `run` is all that waits for `value` or refers to it, makes the value ready with
// no locked instruction, drops the job's reference, and returns that strand.
StrandTask* CompleteForOnlyWaiter(WeftValue* value, const Run* run) {
  const uintptr_t state = __atomic_load_n(&value->state, __ATOMIC_ACQUIRE);
  StrandTask* strand = StrandTask::IfWaiting(internal::SlotToAddress<WeftTask>(state));
  // The waiters are read again, since one could have been added by a holder that has now gone.
  if (strand == nullptr || strand->task.next != nullptr || strand->frame->run != run ||
      __atomic_load_n(&value->references, __ATOMIC_ACQUIRE) != 2 ||
      __atomic_load_n(&value->state, __ATOMIC_ACQUIRE) != state) {
    return nullptr;
  }
  value->references = 1;
  value->state = WEFT_VALUE_READY;
  return strand;
}

// With `kMayContinue`, a strand that waits for the job's result runs next, with no queue between.
template <bool kMayContinue>
void RunJob(WeftTask* task) {
  auto* job = reinterpret_cast<WeftJob*>(task);
  Credit held = {job->run, job->block_size};
  WeftValue* result = job->body(job);
  DiscardJob(job);
  if (StrandTask* strand =
          kMayContinue && result != nullptr ? CompleteForOnlyWaiter(result, held.run) : nullptr) {
    std::swap(credit, held);
    StrandTask::Run(&strand->task);
    std::swap(credit, held);
  } else if (result != nullptr) {
    CompleteValue(result);
  }
  if (held.bytes != 0) held.run->Release(held.bytes);
}

}  // namespace

void EnqueueJob(const WeftContext* context, WeftJob* job, int blocking) noexcept {
  const CallSite site = CallSite::Of(*context);
  Run& run = *(job->run = site.run);
  if (credit.run == &run && credit.bytes >= job->block_size) {
    credit.bytes -= job->block_size;
  } else {
    AddPendingWork(run, job->block_size, *site.op);
  }
  WeftTask* task = &job->task;
  task->run = blocking == 0 && run.tracer == nullptr ? &RunJob<true> : &RunJob<false>;
  if (run.tracer != nullptr) [[unlikely]]
    task = run.tracer->Wrap(task, site);
  blocking != 0 ? run.scheduler().EnqueueBlocking(task) : run.scheduler().Enqueue(task);
}

}  // namespace weft
