// Each node that reads a kChoice is written under a branch of its own. This joins those branches.
#ifndef WEFT_COMPILER_ONNX_MERGE_BRANCHES_H_
#define WEFT_COMPILER_ONNX_MERGE_BRANCHES_H_

#include "mlir/IR/Block.h"

namespace weft::onnx {

// Makes one scf.if of each run of them that test the same tensor, where no op in between reads
// their results. It gives only the results that are read after it. Nested blocks are done too.
void MergeBranches(mlir::Block& block);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_MERGE_BRANCHES_H_
