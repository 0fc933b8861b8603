// The default source of worker threads.
#ifndef WEFT_HOST_CONTEXT_WORKER_POOL_H_
#define WEFT_HOST_CONTEXT_WORKER_POOL_H_

#include <cstdint>
#include <memory>

#include "weft/host_context.h"

namespace weft {

// oneTBB's threads; or plain ones in a process forked after oneTBB started, where it runs nothing.
std::shared_ptr<ThreadPool> MakeWorkerPool(int threads);

// `wanted`, or fewer if their stacks would take over a quarter of a capped address space. oneTBB
// ends the process if it cannot start a thread.
int ThreadsThatFit(int wanted);

// Differs between a process and its forked children. Never 0.
uint32_t ProcessGeneration();

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_WORKER_POOL_H_
