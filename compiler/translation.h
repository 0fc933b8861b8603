// The whole way from MLIR to .weft bytes and back, for callers that handle MLIR's diagnostics.
#ifndef WEFT_COMPILER_TRANSLATION_H_
#define WEFT_COMPILER_TRANSLATION_H_

#include <optional>
#include <string>
#include <string_view>

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/MLIRContext.h"
#include "mlir/IR/OperationSupport.h"
#include "weft/compiler/compile_options.h"
#include "weft/compiler/source.h"

namespace weft {

// Each gives nothing after an error. The contents have no byte order mark.
std::optional<std::string> MlirToWeft(const Source& source, mlir::MLIRContext& context,
                                      const CompileOptions& options = {});
// `module` is verified, and is used up. Of `source` it needs only the name and the folder.
std::optional<std::string> ModuleToWeft(mlir::ModuleOp module, const Source& source,
                                        const CompileOptions& options);
std::optional<std::string> WeftToMlir(std::string_view name, std::string_view contents,
                                      mlir::MLIRContext& context, mlir::OpPrintingFlags flags);

}  // namespace weft

#endif  // WEFT_COMPILER_TRANSLATION_H_
