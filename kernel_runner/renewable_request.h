// The request context of a KernelRunner.
#ifndef WEFT_KERNEL_RUNNER_RENEWABLE_REQUEST_H_
#define WEFT_KERNEL_RUNNER_RENEWABLE_REQUEST_H_

#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/runtime.h"

namespace weft {

// The request that runs share, until it is cancelled; then a new one with the same resources.
// Any thread may call Cancel().
class RenewableRequest {
 public:
  Status Add(std::string_view name, const AsyncValue& value) {
    WEFT_RETURN_IF_ERROR(Get().AddValue(name, value));
    resources_.emplace_back(name, value);
    return {};
  }

  RequestContext Get() const {
    const std::lock_guard lock(mutex_);
    return request_;
  }

  void Cancel() {
    std::unique_lock lock(mutex_);
    cancelled_ = true;
    const RequestContext request = request_;
    lock.unlock();
    request.Cancel();
  }

  Status RenewIfCancelled() {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(cancelled_, false)) return {};
    request_ = RequestContext();
    for (const auto& [name, value] : resources_)
      WEFT_RETURN_IF_ERROR(request_.AddValue(name, value));
    return {};
  }

  void DropResources() {
    const std::lock_guard lock(mutex_);
    request_ = RequestContext();
    resources_.clear();
  }

 private:
  mutable std::mutex mutex_;
  RequestContext request_;
  bool cancelled_ = false;
  std::vector<std::pair<std::string, AsyncValue>> resources_;
};

}  // namespace weft

#endif  // WEFT_KERNEL_RUNNER_RENEWABLE_REQUEST_H_
