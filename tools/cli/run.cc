#include <span>
#include <string_view>
#include <vector>

#include "weft/tools/cli/commands.h"
#include "weft/tools/cli/prepared_call.h"
#include "weft/tools/cli/result_text.h"
#include "weft/tools/cli/watched_call.h"
#include "weft/tools/common/files.h"

namespace weft::tools {

Status Run(const CallOptions& options, ErrorPrinter& errors) {
  WEFT_ASSIGN_OR_RETURN(const PreparedCall call, PrepareCall(options, errors));
  const std::vector<std::string_view> types = call.function.result_types();
  return CallOnce(options, call, errors, [&](std::span<const AsyncValue> results) {
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].status().ok() && !results[i].Holds<Chain>()) {
        Print(FormatResult(results[i], types[i]) + "\n");
      }
    }
  });
}

}  // namespace weft::tools
