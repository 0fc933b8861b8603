#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/gpu.h"
#include "weft/tools/cli/commands.h"
#include "weft/tools/cli/prepared_call.h"
#include "weft/tools/cli/result_text.h"
#include "weft/tools/cli/watched_call.h"
#include "weft/tools/common/files.h"

namespace weft::tools {
namespace {

Result<AsyncValue> OnHost(const AsyncValue& value) {
  if (!value.Holds<gpu::DeviceTensor>()) return value;
  WEFT_ASSIGN_OR_RETURN(Tensor tensor, gpu::Download(value.Get<gpu::DeviceTensor>()));
  return AsyncValue(MakeValue<Tensor>(std::move(tensor)));
}

}  // namespace

Status Run(const CallOptions& options, ErrorPrinter& errors) {
  WEFT_ASSIGN_OR_RETURN(const PreparedCall call, PrepareCall(options, errors));
  const std::vector<std::string_view> types = call.function.result_types();
  return CallOnce(options, call, errors, [&](std::span<const AsyncValue> results) {
    for (size_t i = 0; i < results.size(); ++i) {
      if (!results[i].status().ok() || results[i].Holds<Chain>()) continue;
      const Result<AsyncValue> result = OnHost(results[i]);
      if (result.ok()) Print(FormatResult(*result, types[i]) + "\n");
      errors.Report(OrAt(result.status(), call.function.location()));
    }
  });
}

}  // namespace weft::tools
