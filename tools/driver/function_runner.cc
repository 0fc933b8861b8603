#include "weft/tools/driver/function_runner.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "weft/executor/bound_program.h"
#include "weft/kernels/print.h"
#include "weft/tools/common/files.h"

namespace weft::tools {
namespace {

std::string FormatResult(const AsyncValue& result, std::string_view type, ResultStyle style) {
  if (const Status error = result.status(); !error.ok()) {
    return absl::StrCat("<<error: ", error.message(), style.error_codes ? ", code: " : "",
                        style.error_codes ? StatusCodeName(error.code()) : "", ">>");
  }
  if (result.type()->name == type) {
    if (result.Holds<int32_t>()) return absl::StrCat(result.Get<int32_t>());
    if (!style.only_i32_as_number) {
      if (result.Holds<bool>()) return result.Get<bool>() ? "1" : "0";
      if (result.Holds<int64_t>()) return absl::StrCat(result.Get<int64_t>());
      if (result.Holds<float>()) return FormatScientific(result.Get<float>());
      if (result.Holds<double>()) return FormatScientific(result.Get<double>());
    }
  }
  return absl::StrCat(type, " value");
}

Status CallAndPrint(const Function& function, ResultStyle style) {
  WEFT_ASSIGN_OR_RETURN(const std::vector<AsyncValue> results, function.Call());
  if (results.empty()) return {};
  const std::vector<std::string_view> types = function.result_types();
  std::vector<std::string> texts;
  texts.reserve(results.size());
  const bool fails_as_one = function.handle()->def.kind == FunctionKind::kSync;
  for (size_t i = 0; i < results.size(); ++i) {
    if (fails_as_one && !results[i].status().ok()) {
      texts = {FormatResult(results[i], types[i], style)};
      break;
    }
    texts.push_back(FormatResult(results[i], types[i], style));
  }
  Print(absl::StrCat("'", function.name(), "' returned ", absl::StrJoin(texts, ","), "\n"));
  return {};
}

}  // namespace

Status RunFunctions(const HostContext& host, std::span<const Function> functions,
                    ResultStyle style) {
  for (const Function& function : functions) {
    if (!function.argument_types().empty()) {
      Print(absl::StrCat("--- Not running '", function.name(), "' because it has arguments.\n"));
      continue;
    }
    Print(absl::StrCat("--- Running '", function.name(), "':\n"));
    WEFT_RETURN_IF_ERROR(CallAndPrint(function, style));
    host.Quiesce();
  }
  return {};
}

}  // namespace weft::tools
