#include "weft/tools/cli/target_option.h"

#include "weft/compiler/target/back_ends.h"
#include "weft/target.h"
#include "weft/tools/common/files.h"

namespace weft::tools {

Result<std::string> ResolveTarget(const std::optional<std::string>& flag, ErrorPrinter& errors) {
  if (!flag) return std::string();
  // The compiler knows which back ends the plugins have.
  WEFT_ASSIGN_OR_RETURN(const TargetList list,
                        ParseTarget(*flag, {.accepts_any_back_end = true, .reads_files = true}));
  WEFT_ASSIGN_OR_RETURN(const target::BackEnds back_ends, target::ChooseBackEnds(list.target));
  for (const std::string& note : back_ends.notes) PrintToStderr(errors.FormatNote({}, note));
  return list.ToString();
}

}  // namespace weft::tools
