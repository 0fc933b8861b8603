// Sequences of tensors: lists at import while their length is known, and otherwise run-time values.
#ifndef WEFT_COMPILER_ONNX_SEQUENCES_H_
#define WEFT_COMPILER_ONNX_SEQUENCES_H_

#include <cstddef>
#include <cstdint>

#include "weft/compiler/onnx/writer.h"

namespace weft::onnx {

// A list that grows past this becomes a run-time value, so that import stays linear.
inline constexpr size_t kLongestList = 256;

inline bool IsSequence(Value value) {
  return KindOf(value) == Kind::kList || KindOf(value) == Kind::kSequence;
}

mlir::Type SequenceIrType(Writer& writer);
Value NewList(Writer& writer, Values tensors);
// A kSequence with no `ir`, whose type covers the tensors of both.
Value JoinSequences(Value a, Value b);
// A kSequence of the same tensors.
Value AtRunTime(Value sequence);

// An i64 of rank 0.
Value Length(Value sequence);
// A position is an integer tensor of one element, and may count from the back. An absent one is
// the end.
Value At(Value sequence, Value position);
Value Insert(Value sequence, Value tensor, Value position = {});
Value Erase(Value sequence, Value position);
// With `is_new_axis`, the tensors are stacked.
Value Concat(Value sequence, int64_t axis, bool is_new_axis);

// The tightest type that covers both. Nothing if their element types or ranks differ.
std::optional<TensorType> JoinTypes(const TensorType& a, const TensorType& b);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_SEQUENCES_H_
