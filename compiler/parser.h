// From text or bytecode to a verified module. Errors go to the context's diagnostic handlers.
#ifndef WEFT_COMPILER_PARSER_H_
#define WEFT_COMPILER_PARSER_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "weft/status.h"

namespace weft {

// Each step of the compiler stops after this many.
inline constexpr int kMaxErrors = 20;

// Starts no threads, loads dialects as they are named, and allows unregistered ones.
std::unique_ptr<mlir::MLIRContext> NewContext();

// Reports an error about the file `name` as a whole.
void EmitFileError(std::string_view name, const Status& error, mlir::MLIRContext& context);

// Whether an op whose location has no position, such as `loc(unknown)`, gets its own in the text.
enum class UnplacedOps : uint8_t { kKeep, kPlace };

// Null on failure. `contents` have no byte order mark.
mlir::OwningOpRef<mlir::ModuleOp> ParseModule(std::string_view name, std::string_view contents,
                                              mlir::MLIRContext& context, UnplacedOps unplaced);

// Checks the ops that MLIR does not know, and then runs its verifier.
mlir::LogicalResult Verify(mlir::Operation* root);

}  // namespace weft

#endif  // WEFT_COMPILER_PARSER_H_
