// The host context that a KernelRunner owns or borrows.
#ifndef WEFT_KERNEL_RUNNER_RUNNER_HOST_H_
#define WEFT_KERNEL_RUNNER_RUNNER_HOST_H_

#include <chrono>
#include <memory>
#include <vector>

#include "weft/runtime.h"

namespace weft {

// How long work that has been cancelled is given to stop, before it is left running.
inline constexpr std::chrono::seconds kGracePeriod{1};

class RunnerHost {
 public:
  // Makes a host if `borrowed` is null.
  explicit RunnerHost(const HostContext* borrowed);
  RunnerHost(const RunnerHost&) = delete;
  RunnerHost& operator=(const RunnerHost&) = delete;
  ~RunnerHost() { Close(); }

  // Null once closed.
  const std::shared_ptr<const HostContext>& context() const { return context_; }
  bool owned() const { return allocator_ != nullptr; }

  // Needs an owned host.
  LeakCheckAllocator::Statistics memory() const { return allocator_->statistics(); }
  // Those since the last call. A borrowed host gives none.
  std::vector<Status> TakeDiagnostics();

  // Says that a task may never end, so that Close() does not wait for it without limit.
  void SuspectStuckTask() { may_be_stuck_ = true; }
  void Close();

 private:
  struct Diagnostics;

  std::shared_ptr<Diagnostics> diagnostics_;
  std::shared_ptr<LeakCheckAllocator> allocator_;
  std::shared_ptr<const HostContext> context_;
  bool may_be_stuck_ = false;
};

}  // namespace weft

#endif  // WEFT_KERNEL_RUNNER_RUNNER_HOST_H_
