#include "weft/executor/frame.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <utility>

#include "weft/internal/kernel_thunk.h"

namespace {

enum ErrorState : uint8_t { kNoErrors, kClearing, kCleared };

// About 256 calls, varied so that it cannot keep step with a program and miss a function.
int32_t CallsUntilNextSample(weft::ThreadState& thread) {
  thread.random_bits = (thread.random_bits * 1664525) + 1013904223;
  return static_cast<int32_t>(128 + (thread.random_bits >> 24));
}

}  // namespace

WeftError*& WeftFrame::ErrorCell(weft::SlotOffset offset) {
  uint16_t state = __atomic_load_n(&error_state, __ATOMIC_ACQUIRE);
  if (state == kNoErrors && __atomic_compare_exchange_n(&error_state, &state, kClearing, false,
                                                        __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
    first_error_ = nullptr;
    std::memset(At<char>(ArgumentSlot(0) + plan->slot_bytes), 0, plan->slot_bytes);
    __atomic_store_n(&error_state, state = kCleared, __ATOMIC_RELEASE);
  }
  for (; state != kCleared; state = __atomic_load_n(&error_state, __ATOMIC_ACQUIRE))
    std::this_thread::yield();
  return *At<WeftError*>(offset + plan->slot_bytes);
}

WeftError* WeftFrame::FirstError() {
  if (!has_errors()) return nullptr;
  ErrorCell(0);
  return __atomic_load_n(&first_error_, __ATOMIC_ACQUIRE);
}

void WeftFrame::NoteError(WeftError* error) {
  ErrorCell(0);
  WeftError* none = nullptr;
  if (__atomic_load_n(&first_error_, __ATOMIC_RELAXED) == nullptr &&
      __atomic_compare_exchange_n(&first_error_, &none, error, false, __ATOMIC_RELEASE,
                                  __ATOMIC_RELAXED)) {
    weft::Status::Share(error).Release();
  }
}

void WeftFrame::SetError(weft::SlotOffset offset, WeftError* error) {
  NoteError(error);
  slot(offset) = 0;
  (void)weft::Status::Adopt(std::exchange(ErrorCell(offset), weft::Status::Share(error).Release()));
}

void WeftFrame::ClearError(weft::SlotOffset offset) {
  (void)weft::Status::Adopt(std::exchange(ErrorCell(offset), nullptr));
}

void WeftFrame::ReleaseErrors() {
  const std::span errors(&ErrorCell(ArgumentSlot(0)), plan->slot_bytes / sizeof(WeftSlot));
  for (WeftError* error : errors) (void)weft::Status::Adopt(error);
  (void)weft::Status::Adopt(first_error_);
}

namespace weft {
namespace {

// Failing one op would leave a runaway program to fail the same way for ever, so all of it stops.
void CancelWithFailure(Run& run, const BoundOp& op, const Status& error) {
  if (run.cancellation() != nullptr) return;
  const Status located = AsReported(error, op.location());
  if (run.Cancel(located)) run.host().Report(located);
}

static_assert(kMaxPendingBytes == 512 << 20, "the messages below give the limit");

}  // namespace

WeftFrame* NewFrame(Routine& routine, Run& run, uint32_t depth, const BoundOp& caller) noexcept {
  try {
    ThreadState& thread = ThreadState::Get();
    const Plan* plan = routine.plan();
    if (--thread.calls_until_sample < 0) {
      thread.calls_until_sample = CallsUntilNextSample(thread);
      run.CancelIfHostClosed();
      plan = nullptr;
    }
    if (plan == nullptr) plan = &routine.Revise();
    if (depth > plan->max_depth) plan = &routine.CheapPlan();
    if (depth > plan->max_depth) {
      CancelWithFailure(run, caller,
                        {StatusCode::kResourceExhausted,
                         "recursion is too deep: the calls' frames pass the limit of 512 MiB"});
      return nullptr;
    }
    auto* frame = static_cast<WeftFrame*>(
        internal::CheckAllocated(thread.blocks.Allocate(plan->size_class, plan->frame_bytes)));
    frame->Initialize(plan, &run, depth + plan->frame_bytes);
    return frame;
  } catch (...) {
    CancelWithFailure(run, caller, CurrentExceptionStatus());
    return nullptr;
  }
}

void CancelForPendingWork(Run& run, const BoundOp& op) noexcept {
  CancelWithFailure(run, op,
                    {StatusCode::kResourceExhausted,
                     "too much work is pending, as from endless recursion: the waiting calls and "
                     "tasks pass the limit of 512 MiB"});
}

namespace {

// Whether this is the first failure among the async results of an op that has several.
bool IsFirstFailure(const Site& site, WeftFrame* frame) {
  const auto flag = frame->plan->failure_flags.find(site.op);
  return site.role != Role::kAwait || flag == frame->plan->failure_flags.end() ||
         __atomic_exchange_n(frame->At<uint32_t>(flag->second), 1, __ATOMIC_RELAXED) == 0;
}

bool IsMemoryGone() {
  void* volatile probe = std::malloc(size_t{1} << 20);
  const bool gone = probe == nullptr;
  std::free(probe);
  return gone;
}

// Gives a new failure its op's location, keeping any place of its own in the message.
Status Locate(const Status& error, const BoundOp& op) noexcept {
  try {
    return AsReported(error.location().has_value() ? Status(error.code(), error.ToString()) : error,
                      op.location());
  } catch (const std::bad_alloc&) {
    return AsReported(error, op.location());
  }
}

}  // namespace

void FailResults(const WeftOp* op, WeftFrame* frame, uint32_t first, uint32_t count,
                 WeftError* error, int report) noexcept {
  const Site& site = frame->plan->SiteOf(op);
  Status located = Status::Adopt(error);
  if (error->reported == 0) {
    located = Locate(located, *site.op);
    const bool quiet = frame->is_rehearsal() || (site.op->kernel != nullptr &&
                                                 (site.op->kernel->traits & WEFT_TRAIT_QUIET) != 0);
    if (report != 0 && !quiet && IsFirstFailure(site, frame)) frame->run->host().Report(located);
  }
  // One large request may fail alone. With nothing left, every op of a long loop would.
  if (located.code() == StatusCode::kResourceExhausted && IsMemoryGone())
    frame->run->Cancel(located);
  frame->NoteError(located.get());
  const std::span rest = frame->plan->Results(site).subspan(std::min(first, site.result_count));
  for (const SlotOffset result : rest.first(std::min<size_t>(count, rest.size()))) {
    const SlotOffset offset = Site::OffsetOf(result);
    if (result != offset) AsyncValue::Adopt(frame->handle(offset));
    frame->SetError(offset, located.get());
  }
}

WeftNext SkipInstruction(const WeftOp* op, WeftFrame* frame, WeftError* error) noexcept {
  const Site& site = frame->plan->SiteOf(op);
  for (const SlotOffset operand : frame->plan->Operands(site)) {
    if ((operand & Site::kOwned) != 0) AsyncValue::Adopt(frame->handle(Site::OffsetOf(operand)));
  }
  frame->NoteError(error);
  for (const SlotOffset result : frame->plan->Results(site))
    frame->SetError(Site::OffsetOf(result), error);
  return {internal::FieldAt<WeftOp>(op, site.size), frame};
}

}  // namespace weft
