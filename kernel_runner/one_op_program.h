// Builds and loads the program that a KernelRunner runs.
#ifndef WEFT_KERNEL_RUNNER_ONE_OP_PROGRAM_H_
#define WEFT_KERNEL_RUNNER_ONE_OP_PROGRAM_H_

#include <cstddef>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "weft/internal/runner_attribute.h"
#include "weft/runtime.h"

namespace weft {

struct OneOp {
  Location place() const { return {location.file_name(), location.line(), location.column()}; }

  std::string kernel;
  std::source_location location;
  std::vector<AsyncValue> arguments;
  std::vector<internal::RunnerAttribute> attributes;
};

// NOT_FOUND, at `place` and with the nearest name, if there is none.
Result<const WeftKernel*> FindKernel(const HostContext& host, std::string_view name,
                                     const Location& place);

// Null if the kernel takes any type there, or has no such operand.
const WeftType* OperandType(const WeftKernel& kernel, size_t index);

// How many results the kernel declares, leaving out variadic ones.
Result<size_t> DeclaredResultCount(const HostContext& host, const OneOp& op);

// A function that passes its arguments to `op` and returns its results.
Result<Function> LoadOneOp(const HostContext& host, const OneOp& op, size_t result_count);

}  // namespace weft

#endif  // WEFT_KERNEL_RUNNER_ONE_OP_PROGRAM_H_
