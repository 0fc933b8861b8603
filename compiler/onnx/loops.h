// Writes loops, and finds types that hold on every pass.
#ifndef WEFT_COMPILER_ONNX_LOOPS_H_
#define WEFT_COMPILER_ONNX_LOOPS_H_

#include <cstddef>
#include <span>

#include "weft/compiler/onnx/node.h"
#include "weft/compiler/onnx/writer.h"

namespace weft::onnx {

// Of the ranks, and the other forms, that one carried value may take.
inline constexpr size_t kMaxCarriedForms = 4;

// As Node::Loop, with an optional `condition`, an i1 of one element. With one, `count` may be
// absent, and `body` gives the next condition before its other results. After no passes, a stack
// takes the extents that its row's type lacks from `declared_rows`, or else they are 0.
Values WriteLoop(Writer& writer, Value count, Value condition, const Values& carried,
                 Node::LoopBody body, std::span<const Dims> declared_rows = {});

// The same with no condition and no rows, but a short loop whose count is known is unrolled.
Values Repeat(Value count, Values carried, Node::LoopBody body);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_LOOPS_H_
