// Reads MLIR bytecode that need not be trusted.
#ifndef WEFT_COMPILER_BYTECODE_H_
#define WEFT_COMPILER_BYTECODE_H_

#include <string>
#include <string_view>

#include "mlir/IR/MLIRContext.h"
#include "weft/status.h"

namespace weft {

bool IsBytecode(std::string_view bytes);

// Returns the same IR as unverified text, with its locations.
//
// MLIR's reader trusts its input: a damaged file crashes it, or makes it allocate without end. So
// it runs in a child process, with limits on time and memory.
Result<std::string> BytecodeToText(std::string_view bytes, mlir::MLIRContext& context);

}  // namespace weft

#endif  // WEFT_COMPILER_BYTECODE_H_
