// How the executor would run a function, for tools.
#ifndef WEFT_EXECUTOR_INSPECT_H_
#define WEFT_EXECUTOR_INSPECT_H_

#include <cstdint>
#include <vector>

#include "weft/executor/program_def.h"
#include "weft/program.h"

namespace weft {

struct StrandInfo {
  std::vector<uint32_t> ops;           // In FunctionDef::ops. It may have none.
  std::vector<uint32_t> predecessors;  // Earlier strands.
  uint32_t awaited_op = kNoId;         // The op whose async result it also waits for.
};

// The program as it was bound. Functions keep their ids; each native one has gained an op for its
// kernel, and each tfrt.if without an else region an empty one.
const ProgramDef& DefinitionOf(const Program& program);

// For a call whose arguments are ready and whose kernels are all cheap.
std::vector<StrandInfo> StrandsOf(const Program& program, FunctionId function);

}  // namespace weft

#endif  // WEFT_EXECUTOR_INSPECT_H_
