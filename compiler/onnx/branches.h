// Writes branches, whose two sides need not agree on ranks.
#ifndef WEFT_COMPILER_ONNX_BRANCHES_H_
#define WEFT_COMPILER_ONNX_BRANCHES_H_

#include <cstddef>
#include <cstdint>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "weft/compiler/onnx/writer.h"

namespace weft::onnx {

// Of branches that are decided at run time.
inline constexpr size_t kMaxBranchDepth = 60;

// Which results of the two sides become one value. The others become a kChoice.
enum class Merging : uint8_t {
  kAll,  // Any that one type covers.
  // But not small ones of which that would lose something known, such as the shapes of a kChoice.
  kKeepingShapes,
};

// The results of `side(true)` or `side(false)`, by `condition`, an i1 of one element. If that is
// known, one side is written, in place. A side that is invalid fails only when it runs.
Values Branch(Value condition, Merging merging, llvm::function_ref<Values(bool)> side);

// Calls `body` for each case of the choices among `values`, under branches, with none left.
Values ForEachCase(const Values& values, Merging merging,
                   llvm::function_ref<Values(const Values&)> body);

Value NewChoice(Value condition, Value if_true, Value if_false);
// The values, none of them a choice, that `value` may be.
Values CasesOf(Value value);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_BRANCHES_H_
