// Calls whose arguments and results are async values.
#ifndef WEFT_EXECUTOR_PUBLISHING_CALL_H_
#define WEFT_EXECUTOR_PUBLISHING_CALL_H_

#include <cstdint>
#include <span>

#include "weft/abi.h"
#include "weft/async_value.h"
#include "weft/executor/bound_program.h"
#include "weft/executor/frame.h"

namespace weft {

// What a WeftContext holds.
struct CallSite {
  static CallSite Of(const WeftContext& context) {
    return {context.run, static_cast<const BoundOp*>(context.op),
            static_cast<uint32_t>(context.depth), static_cast<uint32_t>(context.depth >> 32)};
  }
  WeftContext ToContext() const { return {run, op, (uint64_t{activation} << 32) | depth}; }

  Run* run;
  const BoundOp* op;
  uint32_t depth = 0;
  uint32_t activation = 0;
};

// Sets up a call, as WeftApi::call describes, and returns the task that starts it; or null if it
// could not start, and its results have failed. If this throws, nothing was started.
WeftTask* PrepareCall(const CallSite& site, const WeftFunction& function,
                      std::span<const AsyncValue> arguments, std::span<AsyncValue> results,
                      AsyncValue* joined = nullptr);

}  // namespace weft

#endif  // WEFT_EXECUTOR_PUBLISHING_CALL_H_
