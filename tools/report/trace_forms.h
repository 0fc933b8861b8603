// What `weft run --trace` writes and `--profile` prints.
#ifndef WEFT_TOOLS_REPORT_TRACE_FORMS_H_
#define WEFT_TOOLS_REPORT_TRACE_FORMS_H_

#include <string>

#include "weft/executor/trace.h"
#include "weft/tools/common/files.h"

namespace weft::tools {

// Chrome's trace event format, which Perfetto opens. It may be large, so it is given in pieces.
void WriteChromeTrace(const TraceReport& report, const ByteSink& sink);

// Tables of the time of each kernel, its time on GPUs if there was any, and the critical path.
std::string ProfileText(const TraceReport& report);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_REPORT_TRACE_FORMS_H_
