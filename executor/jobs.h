// Runs the tasks that kernels queue.
#ifndef WEFT_EXECUTOR_JOBS_H_
#define WEFT_EXECUTOR_JOBS_H_

#include "weft/abi.h"

namespace weft {

// As WeftApi::enqueue.
void EnqueueJob(const WeftContext* context, WeftJob* job, int blocking) noexcept;

}  // namespace weft

#endif  // WEFT_EXECUTOR_JOBS_H_
