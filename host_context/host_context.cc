#include "weft/host_context.h"

#include <algorithm>
#include <utility>

#include "weft/host_context/host.h"

namespace weft {

HostContext::HostContext(HostOptions options) : host_(std::make_shared<Host>(std::move(options))) {}

HostContext::~HostContext() {
  if (!host_->scheduler().LostThreadsInFork()) {
    host_->Close();
    return;
  }
  // Its locks may be held by threads that do not exist here, so it is never destroyed.
  [[maybe_unused]] static std::shared_ptr<Host>* volatile abandoned;
  abandoned = new (std::nothrow) std::shared_ptr<Host>(host_);
}

KernelRegistry HostContext::kernels() const { return KernelRegistry(&host_->kernels()); }

const WeftKernel* HostContext::FindKernel(std::string_view name) const {
  return host_->kernels().Find(name);
}

std::vector<const WeftKernel*> HostContext::ListKernels() const { return host_->kernels().List(); }

int HostContext::threads() const { return host_->scheduler().threads(); }

bool HostContext::Await(std::span<const AsyncValue> values, Deadline deadline) const {
  if (host_->scheduler().LostThreadsInFork())
    return std::ranges::all_of(values, &AsyncValue::IsReady);
  Scheduler::Scope scope(host_->scheduler(), ThreadState::Get());
  return std::ranges::all_of(values, [&](const AsyncValue& value) {
    return value && scope.Await(value.handle(), deadline);
  });
}

bool HostContext::Quiesce(Deadline deadline) const { return host_->Quiesce(deadline); }

}  // namespace weft
