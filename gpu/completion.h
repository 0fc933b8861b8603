// Learns when the GPUs have done their work, on one thread, so that no other has to wait for them.
#ifndef WEFT_GPU_COMPLETION_H_
#define WEFT_GPU_COMPLETION_H_

#include <cstddef>
#include <cstdint>

#include "absl/functional/any_invocable.h"
#include "weft/gpu/queue.h"
#include "weft/host_context/run.h"
#include "weft/status.h"

namespace weft::gpu {

enum class Urgency : uint8_t {
  kAwaited,  // An op's result depends on it, so the completion thread spins at first.
  kRelaxed,
};

// Calls `done` once the GPU has passed `point`, whose turn has been queued, or has failed. It runs
// as a task of `run`, and must not throw. Without memory to wait, this blocks and calls it itself.
void WhenPassed(Point point, Run& run, Urgency urgency,
                absl::AnyInvocable<void(Status)> done) noexcept;

// Blocks until then instead.
Status WaitUntilPassed(Point point) noexcept;

// Runs `work`, which must not throw, as a task of `run`.
void Post(Run& run, bool blocking, absl::AnyInvocable<void()> work);

// For releases that make the caller wait for all of a GPU's work, such as cuModuleUnload. It runs
// on the completion thread once that has nothing to watch, with `context` current. `bytes` is the
// page-locked memory that it frees.
void ReleaseWhenIdle(Context& context, size_t bytes, absl::AnyInvocable<void()> release) noexcept;
// Runs those that are waiting, on this thread.
void ReleaseNow();
// The same, if too many are. A busy process may never be idle, so call it before making more.
void ReleaseIfOverdue();

}  // namespace weft::gpu

#endif  // WEFT_GPU_COMPLETION_H_
