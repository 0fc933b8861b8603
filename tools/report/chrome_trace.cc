#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "weft/tools/common/text.h"
#include "weft/tools/report/json.h"
#include "weft/tools/report/trace_forms.h"

namespace weft::tools {
namespace {

class EventWriter {
 public:
  EventWriter(const TraceReport& report, JsonWriter& json) : report_(report), json_(json) {}

  void WriteAll() {
    uint32_t threads = 0;
    for (const TraceSpan& span : report_.spans) {
      WriteSpan(span);
      threads = std::max(threads, span.thread + 1);
    }
    for (size_t id = 0; id < report_.flows.size(); ++id) {
      WriteFlowEnd("s", id, report_.spans[report_.flows[id].from]);
      WriteFlowEnd("f", id, report_.spans[report_.flows[id].to]);
    }
    WriteName("process_name", 0, "weft");
    for (uint32_t thread = 0; thread < threads; ++thread) {
      WriteName("thread_name", thread, "thread " + std::to_string(thread));
    }
  }

 private:
  template <typename WriteRest>
  void WriteEvent(llvm::StringRef phase, std::string_view name, uint32_t thread,
                  WriteRest write_rest) {
    json_.object([&] {
      json_.attribute("ph", phase);
      json_.attribute("name", JsonText(name));
      json_.attribute("pid", 1);
      json_.attribute("tid", thread + 1);  // Perfetto takes thread 0 for the idle task.
      write_rest();
    });
  }

  void WriteMicroseconds(llvm::StringRef key, double nanoseconds) {
    WriteDecimal(key, nanoseconds / 1000, 3, json_);
  }

  void WriteSpan(const TraceSpan& span) {
    const TracedOp& op = report_.ops[span.op];
    WriteEvent("X", op.kernel, span.thread, [&] {
      json_.attribute("cat", span.is_task ? "task" : "kernel");
      // Rounding both ends, and not the length, keeps neighbours from overlapping.
      WriteMicroseconds("ts", std::round(span.start_ns));
      WriteMicroseconds("dur",
                        std::round(span.start_ns + span.duration_ns) - std::round(span.start_ns));
      json_.attributeObject("args", [&] {
        json_.attribute("location", JsonText(FormatPlace(op.location)));
        if (!op.function.empty()) json_.attribute("function", JsonText(op.function));
      });
    });
  }

  // Each end of an arrow binds to the span that encloses its time.
  void WriteFlowEnd(llvm::StringRef phase, size_t id, const TraceSpan& span) {
    WriteEvent(phase, "async", span.thread, [&] {
      json_.attribute("cat", "flow");
      json_.attribute("id", id);
      json_.attribute("bp", "e");
      WriteMicroseconds("ts", std::round(span.start_ns));
    });
  }

  void WriteName(std::string_view kind, uint32_t thread, const std::string& name) {
    WriteEvent("M", kind, thread,
               [&] { json_.attributeObject("args", [&] { json_.attribute("name", name); }); });
  }

  const TraceReport& report_;
  JsonWriter& json_;
};

}  // namespace

void WriteChromeTrace(const TraceReport& report, const ByteSink& sink) {
  WriteJsonObject(sink, [&](JsonWriter& json) {
    json.attribute("displayTimeUnit", "ns");
    json.attributeObject("otherData",
                         [&] { json.attribute("dropped_spans", report.dropped_spans); });
    json.attributeArray("traceEvents", [&] { EventWriter(report, json).WriteAll(); });
  });
}

}  // namespace weft::tools
