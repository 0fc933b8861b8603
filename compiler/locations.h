// What weft keeps of an MLIR location: one file position, a name, and whether it was plain.
#ifndef WEFT_COMPILER_LOCATIONS_H_
#define WEFT_COMPILER_LOCATIONS_H_

#include "llvm/Support/SourceMgr.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace weft {

// The first position inside `location`, a callee's before its caller's. Null if there is none.
mlir::FileLineColRange InnermostPosition(mlir::Location location);

// The name that TFRT gives to kernels as debug info. Null if there is none.
mlir::StringAttr DebugName(mlir::Location location);

// A location that is not plain, and has this position and this debug name, which may be null.
mlir::Location WrapPosition(mlir::Location position, mlir::StringAttr debug_name);

// Whether the location of an op inside `root` has no position, as with `loc(unknown)`.
bool HasUnplacedOp(mlir::Operation* root);

// Gives each such op its position in the text from which `state` was recorded.
void PlaceOps(mlir::Operation* root, const llvm::SourceMgr& text,
              const mlir::AsmParserState& state);

}  // namespace weft

#endif  // WEFT_COMPILER_LOCATIONS_H_
