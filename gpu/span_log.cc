#include "weft/gpu/span_log.h"

#include <exception>
#include <map>

namespace weft::gpu {
namespace {

// Each takes two of the driver's events.
constexpr size_t kMaxSpans = 100'000;

// A moment on a GPU's clock and the host's: an event on an idle stream, waited for at once.
struct Anchor {
  explicit Anchor(Context& context) : event(context, CU_EVENT_DEFAULT) {
    const Queue queue(context, 0, 0);
    event.Record(queue.stream());
    context.Check(driver.cuEventSynchronize(event.handle()), "cuEventSynchronize");
    ticks = Now();
  }

  Event event;
  Ticks ticks;
};

double NanosecondsBetween(const Event& start, const Event& end) {
  float milliseconds = 0;
  start.context().Check(driver.cuEventElapsedTime(&milliseconds, start.handle(), end.handle()),
                        "cuEventElapsedTime");
  return 1e6 * milliseconds;
}

}  // namespace

void SpanLog::Span::End() const noexcept { driver.cuEventRecord(end.handle(), queue.stream()); }

const SpanLog::Span* SpanLog::Begin(const void* op, Queue& queue) noexcept {
  try {
    const std::lock_guard lock(mutex_);
    if (spans_.size() == kMaxSpans) return nullptr;
    const Span& span = spans_.emplace_back(op, queue);
    span.start.Record(queue.stream());
    return &span;
  } catch (const std::exception&) {
    return nullptr;
  }
}

void SpanLog::Deliver(DeviceSpanSink& sink) noexcept {
  const OutsideCapture outside;
  std::map<Context*, Anchor> anchors;
  for (const Span& span : spans_) {
    try {
      Context& context = span.queue.context();
      const CurrentContext current(context);
      const Anchor& anchor = anchors.try_emplace(&context, context).first->second;
      sink.AddDeviceSpan({span.op, static_cast<uint32_t>(context.number()), span.queue.number(),
                          anchor.ticks, -NanosecondsBetween(span.start, anchor.event),
                          NanosecondsBetween(span.start, span.end)});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }
}

}  // namespace weft::gpu
