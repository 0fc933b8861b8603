// The classes that TableGen makes from ops.td.
#ifndef WEFT_MLIR_DIALECTS_OPS_H_
#define WEFT_MLIR_DIALECTS_OPS_H_

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define GET_OP_CLASSES
#include "mlir_dialects/ops.h.inc"
#pragma GCC diagnostic pop

#endif  // WEFT_MLIR_DIALECTS_OPS_H_
