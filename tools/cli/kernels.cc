#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "weft/tools/cli/commands.h"
#include "weft/tools/cli/prepared_call.h"
#include "weft/tools/common/files.h"

namespace weft::tools {

Status ListKernels(const KernelsOptions& options, ErrorPrinter& errors) {
  WEFT_ASSIGN_OR_RETURN(const auto host, MakeHost(1, options.plugins, errors));
  std::string listing;
  for (const WeftKernel* kernel : host->ListKernels()) {
    if (absl::StrContainsIgnoreCase(kernel->name, options.filter)) {
      absl::StrAppend(&listing, kernel->name, " ", DescribeSignature(*kernel), "\n");
    }
  }
  if (listing.empty()) {
    return {StatusCode::kNotFound, "no kernel has '" + options.filter + "' in its name"};
  }
  Print(listing);
  return {};
}

}  // namespace weft::tools
