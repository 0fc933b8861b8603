#include "weft/tools/common/tool_main.h"

#include "weft/tools/common/files.h"

namespace weft::tools {

int RunTool(ErrorPrinter& errors, const std::function<Status()>& body) {
  Status status;
  try {
    status = body();
  } catch (...) {
    status = CurrentExceptionStatus();
  }
  errors.Report(status.ok() ? FlushStdout() : status);
  return errors.has_errors() ? kExitFailure : 0;
}

}  // namespace weft::tools
