#include <algorithm>
#include <string>

#include "absl/strings/str_format.h"
#include "weft/onnx_options.h"
#include "weft/tools/cli/commands.h"
#include "weft/tools/common/files.h"

namespace weft::tools {

Status ListPatterns(const PatternsOptions& options, ErrorPrinter& /*errors*/) {
  size_t width = 0;
  for (const onnx::PatternInfo& pattern : onnx::Patterns::List())
    width = std::max(width, pattern.name.size());
  std::string listing;
  for (const auto& [name, level, summary] : onnx::Patterns::List()) {
    if (options.patterns.IsEnabled(name))
      absl::StrAppendFormat(&listing, "%-*s  %-7s  %s\n", width, name, NameOf(level), summary);
  }
  Print(listing);
  return {};
}

}  // namespace weft::tools
