#include "weft/kernel_runner/runner_host.h"

#include <cstdio>
#include <mutex>
#include <utility>

#include "weft/gpu.h"
#include "weft/kernel_runner/abandonable_thread.h"
#include "weft/tensor_kernels.h"
#include "weft/test_kernels.h"

namespace weft {

struct RunnerHost::Diagnostics {
  void Add(const Status& error) {
    std::fprintf(stderr, "Diagnostic: %s\n", error.ToString().c_str());
    const std::lock_guard lock(mutex);
    errors.push_back(error);
  }

  std::mutex mutex;
  std::vector<Status> errors;
};

RunnerHost::RunnerHost(const HostContext* borrowed)
    : diagnostics_(std::make_shared<Diagnostics>()) {
  if (borrowed != nullptr) {
    context_.reset(borrowed, [](const HostContext* /*not_owned*/) {});
    return;
  }
  allocator_ = std::make_shared<LeakCheckAllocator>();
  context_ = std::make_shared<HostContext>(
      HostOptions{.threads = 4,
                  .blocking_threads = 4,
                  .allocator = allocator_,
                  .on_diagnostic = [diagnostics = diagnostics_](const Status& error) {
                    diagnostics->Add(error);
                  }});
  for (const auto add :
       {&RegisterBasicKernels, &RegisterTensorKernels, &RegisterGpuKernels, &RegisterTestKernels}) {
    if (const Status status = add(context_->kernels()); !status.ok()) throw StatusError(status);
  }
}

std::vector<Status> RunnerHost::TakeDiagnostics() {
  const std::lock_guard lock(diagnostics_->mutex);
  return std::exchange(diagnostics_->errors, {});
}

void RunnerHost::Close() {
  if (!std::exchange(may_be_stuck_, false)) return context_.reset();
  AbandonableThread<void>([context = std::move(context_)]() mutable {
    context.reset();
  }).EndsWithin(kGracePeriod);
}

}  // namespace weft
