#ifndef WEFT_EXECUTOR_OUTSIDE_CALL_H_
#define WEFT_EXECUTOR_OUTSIDE_CALL_H_

#include "weft/executor/bound_program.h"
#include "weft/host_context/sequence.h"
#include "weft/request_context.h"

namespace weft {

// As Function::CallWithSlots. `request` and `destinations` may be null. With the latter, it
// returns only when no kernel uses the arguments or those tensors.
Status CallFromOutside(const WeftFunction& function, const WeftSlot* arguments, WeftSlot* results,
                       const RequestContext* request, const Destinations* destinations) noexcept;

// An error unless the function takes that many.
Status CheckArgumentCount(const WeftFunction& function, size_t given);

}  // namespace weft

#endif  // WEFT_EXECUTOR_OUTSIDE_CALL_H_
