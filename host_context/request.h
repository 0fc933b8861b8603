#ifndef WEFT_HOST_CONTEXT_REQUEST_H_
#define WEFT_HOST_CONTEXT_REQUEST_H_

#include <memory>
#include <mutex>
#include <optional>

#include "weft/async_value.h"
#include "weft/host_context/resource_map.h"
#include "weft/host_context/run.h"
#include "weft/status.h"

namespace weft {

// The state behind a RequestContext. Thread-safe.
class Request {
 public:
  ResourceMap& resources() { return resources_; }

  // Adds a run, abandoning it if the request has been cancelled. Returns the deadline.
  Deadline Attach(Run& run);
  void Detach(Run& run);

  // Abandons every run, present and later.
  void Cancel(const Status& reason);
  void SetDeadline(Deadline deadline);
  AsyncValueRef<Chain> Finished();

  // Set before the first call, if at all.
  std::shared_ptr<Tracer> tracer;
  DeviceSpanSink* device_spans = nullptr;  // Part of the tracer.

 private:
  ResourceMap resources_;
  std::mutex mutex_;
  Run* first_run_ = nullptr;
  Status cancellation_;
  Deadline deadline_ = Deadline::max();
  std::optional<Promise<Chain>> finished_;
};

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_REQUEST_H_
