// The steps of pipeline.h that are the same for every target. Each takes a verified module.
#ifndef WEFT_COMPILER_TENSOR_PASSES_H_
#define WEFT_COMPILER_TENSOR_PASSES_H_

#include "mlir/IR/BuiltinOps.h"

namespace weft {

// simplify.cc

// Lets an op that broadcasts its operands read what a `broadcast` reads, if that means the same.
void BypassBroadcasts(mlir::ModuleOp module);

// Removes unread tensor ops, and unread branches and counted loops that hold nothing else.
void RemoveDeadOps(mlir::ModuleOp module);

// Gives each run of consecutive core ops its own op for each constant that it reads, just before
// the first reader. The runtime knows a value to be constant only within such a run.
void SinkConstants(mlir::ModuleOp module);

// ownership.cc

// Copies each result of a public function that might share memory with an argument, a constant, a
// result of an unknown kernel or an earlier result.
void CopySharedResults(mlir::ModuleOp module);

}  // namespace weft

#endif  // WEFT_COMPILER_TENSOR_PASSES_H_
