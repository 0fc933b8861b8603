// How `weft run` prints a result.
#ifndef WEFT_TOOLS_CLI_RESULT_TEXT_H_
#define WEFT_TOOLS_CLI_RESULT_TEXT_H_

#include <string>
#include <string_view>

#include "weft/async_value.h"
#include "weft/tensor.h"

namespace weft::tools {

// A scalar or string as it is, a shape as a list, and a tensor as nested lists. Anything else is
// "<type>", with the type as the program spells it. `result` must hold a value.
std::string FormatResult(const AsyncValue& result, std::string_view type);

// The type and shape, then a small tensor in full, or the first values of a large one and a line of
// statistics.
std::string SummariseTensor(const Tensor& tensor);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_CLI_RESULT_TEXT_H_
