// Turns a ProgramDef back into a module.
#ifndef WEFT_COMPILER_IMPORTER_H_
#define WEFT_COMPILER_IMPORTER_H_

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "weft/executor/program_def.h"

namespace weft {

// `program` must be verified. The result is too; or it is null, and the context has been told why
// MLIR cannot express the program.
mlir::OwningOpRef<mlir::ModuleOp> ImportProgram(const ProgramDef& program,
                                                mlir::MLIRContext& context);

}  // namespace weft

#endif  // WEFT_COMPILER_IMPORTER_H_
