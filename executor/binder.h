// Matches a program's ops with a host's kernels, checking every operand, attribute and result.
#ifndef WEFT_EXECUTOR_BINDER_H_
#define WEFT_EXECUTOR_BINDER_H_

#include <memory>

#include "weft/executor/bound_program.h"
#include "weft/executor/program_def.h"
#include "weft/status.h"

namespace weft {

// `def` must have passed VerifyProgram. The error lists the problems found, in text order.
Result<std::shared_ptr<const BoundProgram>> Bind(std::shared_ptr<Host> host, ProgramDef def);

}  // namespace weft

#endif  // WEFT_EXECUTOR_BINDER_H_
