#include "weft/executor/run_loop.h"

#include "weft/executor/tracer.h"

namespace weft {
namespace {

constexpr uint32_t kAlwaysStop = 1;

// Clears what earlier values left in the result slots, and gives the last failed operand's error.
WeftError* CheckOperands(const Site& site, WeftFrame* frame) {
  for (const SlotOffset result : frame->plan->Results(site))
    frame->ClearError(Site::OffsetOf(result));
  WeftError* error = nullptr;
  for (const SlotOffset operand : frame->plan->Operands(site)) {
    if (WeftError* failed = frame->ErrorAt(Site::OffsetOf(operand))) error = failed;
  }
  if (error == nullptr && IsProgramOp(site.role) && frame->plan->stops_at_first_error)
    return frame->FirstError();
  return error;
}

}  // namespace

WeftNext StepCarefully(const WeftOp* op, WeftFrame* frame) noexcept {
  const Site& site = frame->plan->SiteOf(op);
  if (site.role <= Role::kReturn) return op->run(op, frame, &kAlwaysStop);

  Tracer* tracer = frame->run->tracer;
  if (tracer != nullptr) tracer->CountWaits(site, *frame);
  WeftError* error = frame->has_errors() ? CheckOperands(site, frame) : nullptr;
  if (error == nullptr && IsProgramOp(site.role)) error = frame->run->cancellation();
  if (error != nullptr) return SkipInstruction(op, frame, error);
  if (tracer != nullptr && IsProgramOp(site.role))
    return tracer->Step(site, op, frame, &kAlwaysStop);
  return op->run(op, frame, &kAlwaysStop);
}

}  // namespace weft
