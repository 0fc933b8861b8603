// The custom forms of the ops in ops.td that TableGen's formats cannot express: their regions have
// no block header, and rebind the names of the op's operands instead.
#ifndef WEFT_MLIR_DIALECTS_CONTROL_SYNTAX_H_
#define WEFT_MLIR_DIALECTS_CONTROL_SYNTAX_H_

#include "mlir/IR/OpImplementation.h"

namespace weft::dialects {

struct ControlSyntax {
  llvm::StringRef name;
  mlir::ParseResult (*parse)(mlir::OpAsmParser& parser, mlir::OperationState& state);
  // False for an op that only the quoted form can express.
  bool (*can_print)(mlir::Operation* op);
  void (*print)(mlir::Operation* op, mlir::OpAsmPrinter& printer);
};

// Null if the op `name` has no such form.
const ControlSyntax* FindControlSyntax(llvm::StringRef name);

}  // namespace weft::dialects

#endif  // WEFT_MLIR_DIALECTS_CONTROL_SYNTAX_H_
