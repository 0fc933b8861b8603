// Compiles a module that was built in memory.
#ifndef WEFT_COMPILER_COMPILE_MODULE_H_
#define WEFT_COMPILER_COMPILE_MODULE_H_

#include <optional>
#include <string>
#include <string_view>

#include "mlir/IR/BuiltinOps.h"
#include "weft/compiler/compile_options.h"  // IWYU pragma: export
#include "weft/status.h"

namespace weft {

// Verifies `module`, whose context is from NewContext, and returns the bytes of a .weft file or the
// errors, chained and located. It uses the module up, even if it fails: pass a clone to keep one.
Result<std::string> CompileModule(mlir::ModuleOp module, const CompileOptions& options = {});

// Runs `translate`, which gives nothing on failure, and gathers the errors that it reports to
// `context`. One with no position is located at `file`.
Result<std::string> GatherErrors(std::string_view file, mlir::MLIRContext& context,
                                 llvm::function_ref<std::optional<std::string>()> translate);

}  // namespace weft

#endif  // WEFT_COMPILER_COMPILE_MODULE_H_
