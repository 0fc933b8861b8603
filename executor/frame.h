// The memory of one call, and how errors are kept in it.
#ifndef WEFT_EXECUTOR_FRAME_H_
#define WEFT_EXECUTOR_FRAME_H_

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "weft/abi.h"
#include "weft/executor/bound_program.h"
#include "weft/executor/plan.h"
#include "weft/host_context/run.h"
#include "weft/host_context/thread_state.h"
#include "weft/kernel_parameters.h"
#include "weft/status.h"

// This header, then the slots with the arguments first, then an error for each slot. The errors
// are not even cleared until something fails. A handle's slot is null if its value has failed.
struct WeftFrame {
  static constexpr weft::SlotOffset ArgumentSlot(size_t index) {
    return sizeof(WeftFrame) + (index * sizeof(WeftSlot));
  }

  void Initialize(const weft::Plan* its_plan, WeftRun* its_run, uint32_t its_depth) {
    plan = its_plan;
    run = its_run;
    depth = its_depth;
    size_class = its_plan->size_class;
    error_state = 0;
  }

  // A frame from malloc(), in which some of `model`'s instructions run with no diagnostics.
  void InitializeRehearsal(const WeftFrame& model) {
    Initialize(model.plan, model.run, model.depth);
    size_class = kRehearsal;
  }
  bool is_rehearsal() const { return size_class == kRehearsal; }
  void FreeRehearsal() {
    if (has_errors()) ReleaseErrors();
    std::free(this);
  }

  WeftSlot& slot(weft::SlotOffset offset) { return weft::internal::SlotAt(this, offset); }
  WeftValue* handle(weft::SlotOffset offset) {
    return weft::internal::SlotToAddress<WeftValue>(slot(offset));
  }
  template <typename T>
  T* At(weft::SlotOffset offset) {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(this) + offset);
  }

  // Once true it stays so. A strand sees the errors of the strands that it waited for.
  bool has_errors() const { return __atomic_load_n(&error_state, __ATOMIC_RELAXED) != 0; }
  // These borrow errors, and give null for none.
  WeftError* ErrorAt(weft::SlotOffset offset) { return has_errors() ? ErrorCell(offset) : nullptr; }
  WeftError* FirstError();
  // The error that the function returns in place of a slot's value.
  WeftError* ResultError(weft::SlotOffset offset) {
    return plan->stops_at_first_error ? FirstError() : ErrorAt(offset);
  }
  void NoteError(WeftError* error);
  // Also clears the slot, without releasing what was in it.
  void SetError(weft::SlotOffset offset, WeftError* error);
  // For a slot that is about to hold another value.
  void ClearError(weft::SlotOffset offset);

  // Its handles must have been released.
  void Free() {
    if (has_errors()) [[unlikely]]
      ReleaseErrors();
    weft::ThreadState::Get().blocks.Free(this, size_class);
  }

  const weft::Plan* plan;
  WeftRun* run;
  uint32_t depth;       // Bytes in this frame and those of the calls that led to it.
  uint16_t size_class;  // Not always the plan's, since a tail call keeps the frame.
  uint16_t error_state;

  // Of a nested call. Without a parent, the call came from outside.
  WeftFrame* parent;
  const weft::SlotOffset* result_slots;  // In the parent; the end of the instruction that called.
  uint32_t passes_left;                  // Of a loop, after this one.

  uint32_t activation;  // Only if the run is traced.
  union {
    WeftValue* joined;            // Of a publishing call: a promise for its end, or null.
    const weft::BoundOp* caller;  // Of a nested call, only if the run is traced.
  };

 private:
  static constexpr uint16_t kRehearsal = UINT16_MAX;

  WeftError*& ErrorCell(weft::SlotOffset offset);
  void ReleaseErrors();

  WeftError* first_error_;
};

namespace weft {

// A frame for `routine`, called by `caller` at `depth`. If a limit is passed or memory runs out, it
// cancels the run with that error and returns null.
WeftFrame* NewFrame(Routine& routine, Run& run, uint32_t depth, const BoundOp& caller) noexcept;

// Counts `bytes` as pending for the run, and cancels it if that passes the limit.
void CancelForPendingWork(Run& run, const BoundOp& op) noexcept;
inline void AddPendingWork(Run& run, size_t bytes, const BoundOp& op) {
  if (!run.Retain(bytes)) [[unlikely]]
    CancelForPendingWork(run, op);
}

// As WeftApi::fail. An error that has not been reported gets the op's location and a diagnostic.
void FailResults(const WeftOp* op, WeftFrame* frame, uint32_t first, uint32_t count,
                 WeftError* error, int report) noexcept;

// Gives `error` to every result of an instruction that does not run. Returns what follows it.
WeftNext SkipInstruction(const WeftOp* op, WeftFrame* frame, WeftError* error) noexcept;

}  // namespace weft

#endif  // WEFT_EXECUTOR_FRAME_H_
