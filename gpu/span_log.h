#ifndef WEFT_GPU_SPAN_LOG_H_
#define WEFT_GPU_SPAN_LOG_H_

#include <deque>
#include <mutex>

#include "weft/gpu/queue.h"
#include "weft/host_context/device_backend.h"

namespace weft::gpu {

// Times a traced run's turns with a pair of events each. What cannot be timed is left out, so
// nothing here fails. Thread-safe.
class SpanLog {
 public:
  struct Span {
    Span(const void* op, Queue& queue)
        : op(op),
          queue(queue),
          start(queue.context(), CU_EVENT_DEFAULT),
          end(queue.context(), CU_EVENT_DEFAULT) {}

    void End() const noexcept;

    const void* op;
    Queue& queue;
    Event start;
    Event end;
  };

  // May return null.
  const Span* Begin(const void* op, Queue& queue) noexcept;

  // For when the GPUs have passed every span. It blocks briefly, to compare the clocks.
  void Deliver(DeviceSpanSink& sink) noexcept;

 private:
  std::mutex mutex_;
  std::deque<Span> spans_;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_SPAN_LOG_H_
