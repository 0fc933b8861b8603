// How values cross the edge of a branch or a loop. A layout is a Value, other than a kChoice, whose
// tensors and run-time sequences are its slots. They have types, and no `ir` until it is bound.
#ifndef WEFT_COMPILER_ONNX_LAYOUTS_H_
#define WEFT_COMPILER_ONNX_LAYOUTS_H_

#include <string_view>
#include <vector>

#include "weft/compiler/onnx/writer.h"

namespace weft::onnx {

// A new layout that both fit, or absent if there is none.
Value Join(Value a, Value b);
inline Value LayoutOf(Value value) { return Join(value, value); }
bool IsSameLayout(Value a, Value b);

void AppendSlots(Value layout, std::vector<ValueData*>& slots);
mlir::Type SlotType(const ValueData& slot);

// Appends what `value`, which fits `layout`, puts in each slot.
void Pack(Value value, Value layout, std::vector<mlir::Value>& packed);
// A value of that layout that nothing will read. If there is a `failure`, making it fails so.
Value Placeholder(Value layout, std::string_view failure = {});

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_LAYOUTS_H_
