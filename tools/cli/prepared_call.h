// The steps from a command line to a call: a host, a loaded program, a function and its arguments.
#ifndef WEFT_TOOLS_CLI_PREPARED_CALL_H_
#define WEFT_TOOLS_CLI_PREPARED_CALL_H_

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "weft/runtime.h"
#include "weft/tools/cli/commands.h"
#include "weft/tools/common/error_printer.h"

namespace weft::tools {

// A host with the built-in kernels and those of `plugins`. Kernel failures go to `errors`, which
// must outlive it.
Result<std::unique_ptr<HostContext>> MakeHost(int threads, std::span<const std::string> plugins,
                                              ErrorPrinter& errors);

struct PreparedCall {
  std::unique_ptr<HostContext> host;
  Program program;
  Function function;
  std::vector<AsyncValue> arguments;
  std::vector<std::string> files_read;
  onnx::ImportOptions import;  // With the inputs that were given.

  // Fails if writing `output` would replace one of `files_read`.
  Status CheckOutput(const std::string& output) const;
};
Result<PreparedCall> PrepareCall(const CallOptions& options, ErrorPrinter& errors);
// The same, once `options.file` has been read.
Result<PreparedCall> PrepareCall(const CallOptions& options, InputFile input, ErrorPrinter& errors);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_CLI_PREPARED_CALL_H_
