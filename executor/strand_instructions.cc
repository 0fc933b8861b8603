#include "weft/executor/strand_instructions.h"

#include <cstring>
#include <new>
#include <span>

#include "weft/executor/frame.h"
#include "weft/executor/run_loop.h"
#include "weft/host_context/ticks.h"
#include "weft/host_context/value.h"

namespace weft {
namespace {

using internal::FieldAt;

// Whoever completes a value may hold a lock or be on a foreign thread, so the strand is queued.
void WakeStrand(WeftTask* task) {
  task->run = &StrandTask::Run;
  const WeftRun* run = reinterpret_cast<StrandTask*>(task)->frame->run;
  run->scheduler().Resume(task, run);
}

bool IsLastToArrive(uint32_t* counter) {
  return __atomic_load_n(counter, __ATOMIC_ACQUIRE) == 1 ||
         __atomic_sub_fetch(counter, 1, __ATOMIC_ACQ_REL) == 0;
}

// Once every successor has been told, the call may end on another thread and take the frame and
// the plan with it. Only a successor that is kept for this thread prevents that.
template <bool kOnBlockingThread>
WeftNext Finish(const WeftOp* op, WeftFrame* frame, const uint32_t* /*stop*/) {
  const Fields<1> fields{op};
  const WeftOp* first = frame->plan->first;
  const auto task_for = [&](const Successor& strand) {
    return StrandTask::Prepare(frame, strand.task, FieldAt<WeftOp>(first, strand.code));
  };
  const Successor* ready = nullptr;
  for (const Successor& strand : std::span(fields.end<Successor>(), fields.operand())) {
    if (strand.awaited != 0) {
      WeftTask* task = task_for(strand);
      task->run = &WakeStrand;
      WeftValue* value = frame->handle(strand.awaited);
      if (value != nullptr && TryWait(value, task)) continue;
    } else if (strand.counter != 0 && !IsLastToArrive(frame->At<uint32_t>(strand.counter))) {
      continue;
    }
    if (ready != nullptr) frame->run->scheduler().Continue(task_for(*ready));
    ready = &strand;
  }
  if (ready == nullptr) return {};
  if (!kOnBlockingThread) return {FieldAt<WeftOp>(first, ready->code), frame};
  frame->run->scheduler().Continue(task_for(*ready));
  return {};
}

Routine& RoutineOf(const WeftFrame* frame) {
  return frame->plan->function->routine(frame->plan->entry);
}

}  // namespace

void StrandTask::Run(WeftTask* task) {
  const auto& strand = *reinterpret_cast<StrandTask*>(task);
  WeftRun& run = *strand.frame->run;
  run.CancelIfHostClosed();
  ThreadState& thread = ThreadState::Get();
  if (thread.worker != nullptr) thread.worker->client.store(&run, std::memory_order_relaxed);
  if (RunFrom({strand.op, strand.frame}, thread) != nullptr) MarkReady(&run.returned);
}

StrandTask* StrandTask::IfWaiting(WeftTask* waiter) {
  return waiter != nullptr && waiter->run == &WakeStrand ? reinterpret_cast<StrandTask*>(waiter)
                                                         : nullptr;
}

WeftTask* StrandTask::Prepare(WeftFrame* frame, SlotOffset offset, const WeftOp* op) {
  return &(new (frame->At<void>(offset)) StrandTask{{&StrandTask::Run, nullptr}, op, frame})->task;
}

WeftNext SetCountersInstruction(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
  const Fields<1, 0, 1> fields{op};
  std::memcpy(frame->At<void>(fields.operand()), fields.end(), fields.word());
  WEFT_INTERNAL_CONTINUE(FieldAt<WeftOp>(fields.end(), fields.word()), frame, stop);
}

WeftKernelFn FinishInstruction(bool on_blocking_thread) {
  return on_blocking_thread ? &Finish<true> : &Finish<false>;
}

WeftNext MoveToBlockingPoolInstruction(const WeftOp* op, WeftFrame* frame,
                                       const uint32_t* /*stop*/) {
  const Fields<1> fields{op};
  frame->run->scheduler().EnqueueBlocking(
      StrandTask::Prepare(frame, fields.operand(), fields.end()));
  return {};
}

WeftNext YieldInstruction(const WeftOp* op, WeftFrame* frame, const uint32_t* /*stop*/) {
  return {Fields<1>{op}.end(), frame};
}

WeftNext ShareInstruction(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
  frame->run->scheduler().ShareLocalWork();
  WEFT_INTERNAL_CONTINUE(Fields<1>{op}.end(), frame, stop);
}

WeftNext StartClockInstruction(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
  const Fields<1> fields{op};
  frame->slot(fields.operand()) = Now();
  WEFT_INTERNAL_CONTINUE(fields.end(), frame, stop);
}

WeftNext StopClockInstruction(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
  const Fields<1, 0, 1> fields{op};
  const Ticks start = frame->slot(fields.operand());
  // A nested call may have moved to a core whose clock is a little behind.
  const Ticks cost = std::max(Now(), start) - start;
  // An op that was skipped says nothing of its cost.
  if (!frame->has_errors() && frame->run->cancellation() == nullptr)
    RoutineOf(frame).RecordCost(fields.word(), cost);
  if (cost >= kWorthSharing) frame->run->scheduler().ShareLocalWork();
  WEFT_INTERNAL_CONTINUE(fields.end(), frame, stop);
}

WeftNext FinishMeasuringInstruction(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
  RoutineOf(frame).FinishMeasuredCall();
  WEFT_INTERNAL_CONTINUE(Fields<1>{op}.end(), frame, stop);
}

}  // namespace weft
