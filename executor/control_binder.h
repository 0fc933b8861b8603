// The control-flow ops, which the executor knows by name: their operands, callees and results.
#ifndef WEFT_EXECUTOR_CONTROL_BINDER_H_
#define WEFT_EXECUTOR_CONTROL_BINDER_H_

#include <string_view>
#include <vector>

#include "weft/executor/bound_program.h"
#include "weft/executor/program_def.h"
#include "weft/status.h"

namespace weft {

struct ControlOp;

// Null if `name` is not a control-flow op's.
const ControlOp* FindControlOp(std::string_view name);
std::vector<std::string_view> ControlOpNames();

// Gives each tfrt.if that has one region an empty second.
void AddMissingElseRegions(ProgramDef& program);

// Sets the op's kind and callees.
Status BindControlOp(const ControlOp& control, BoundOp& op, BoundProgram& program);

}  // namespace weft

#endif  // WEFT_EXECUTOR_CONTROL_BINDER_H_
