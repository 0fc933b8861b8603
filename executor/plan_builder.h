// Gives a function's values their slots, and writes its strands out as instructions.
#ifndef WEFT_EXECUTOR_PLAN_BUILDER_H_
#define WEFT_EXECUTOR_PLAN_BUILDER_H_

#include <memory>
#include <span>

#include "weft/executor/bound_program.h"
#include "weft/executor/plan.h"

namespace weft {

// These change where ops run, never what a call gives.
struct PlanOptions {
  // Keeps ops apart, in case they are slow, and tells the function's Routine how long each took.
  bool measuring = false;
  // For each op. Without them, all ops count as cheap.
  std::span<const Ticks> costs;
};

// Throws if there is no memory, or if the frame would be larger than a run may hold.
std::unique_ptr<const Plan> BuildPlan(const WeftFunction& function, Entry entry,
                                      const PlanOptions& options);

}  // namespace weft

#endif  // WEFT_EXECUTOR_PLAN_BUILDER_H_
