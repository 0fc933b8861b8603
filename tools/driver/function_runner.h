// Runs a program's functions one by one, and prints the lines that TFRT's tests check.
#ifndef WEFT_TOOLS_DRIVER_FUNCTION_RUNNER_H_
#define WEFT_TOOLS_DRIVER_FUNCTION_RUNNER_H_

#include <span>

#include "weft/runtime.h"

namespace weft::tools {

struct ResultStyle {
  bool error_codes = false;
  bool only_i32_as_number = false;
};

// Announces each function, prints its results, and waits for all its work before the next.
Status RunFunctions(const HostContext& host, std::span<const Function> functions,
                    ResultStyle style);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_DRIVER_FUNCTION_RUNNER_H_
