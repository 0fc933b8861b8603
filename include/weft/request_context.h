// What a caller attaches to a call: data for kernels, cancellation and a deadline.
#ifndef WEFT_REQUEST_CONTEXT_H_
#define WEFT_REQUEST_CONTEXT_H_

#include <chrono>
#include <memory>
#include <string_view>
#include <utility>

#include "weft/abi.h"
#include "weft/async_value.h"
#include "weft/execution_context.h"
#include "weft/status.h"

namespace weft {

class Request;

// Copies refer to the same request, which any number of calls may use. Calls keep it alive.
//
// Thread safety: every method may be called from any thread.
class WEFT_EXPORT RequestContext {
 public:
  RequestContext();

  // Constructs data that kernels find by its type. ALREADY_EXISTS if there is some.
  template <typename T, typename... Args>
  Status AddData(Args&&... arguments) const {
    return AddResource<T>(internal::RequestDataName<T>(), std::forward<Args>(arguments)...);
  }
  // Constructs a resource that kernels find by its name. ALREADY_EXISTS if the name is taken.
  template <typename T, typename... Args>
  Status AddResource(std::string_view name, Args&&... arguments) const {
    return AddValue(name, MakeValue<T>(std::forward<Args>(arguments)...));
  }
  // The same for an object that exists already. `value` must be ready.
  Status AddValue(std::string_view name, AsyncValue value) const;

  // Skips every op that has not started, in present and later calls. Results that are still
  // pending fail at once, on this thread; kernels that are running go on to their end.
  void Cancel() const;
  // Each call made afterwards is cancelled at that time with DEADLINE_EXCEEDED, on the host's timer
  // thread. Earlier calls keep their own deadlines.
  void SetDeadline(std::chrono::steady_clock::time_point deadline) const;
  void SetTimeout(std::chrono::duration<double> timeout) const;

  // Ready once none of its calls, present or later, is still running or has a task queued. That may
  // be later than their results.
  AsyncValueRef<Chain> Finished() const;

  const std::shared_ptr<Request>& request() const { return request_; }

 private:
  std::shared_ptr<Request> request_;
};

}  // namespace weft

#endif  // WEFT_REQUEST_CONTEXT_H_
