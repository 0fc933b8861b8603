// What stands behind a Value.
#ifndef WEFT_COMPILER_ONNX_VALUE_DATA_H_
#define WEFT_COMPILER_ONNX_VALUE_DATA_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "mlir/IR/BuiltinAttributeInterfaces.h"
#include "mlir/IR/Value.h"
#include "weft/compiler/onnx/value.h"
#include "weft/tensor.h"

namespace weft::onnx {

class Writer;

// An optional that has a value is just that value.
enum class Kind : uint8_t {
  kTensor,
  kList,      // A sequence whose length is known. `items` are its tensors.
  kSequence,  // One that exists only at run time.
  kNone,      // An optional with no value.
  // One of two values that no one type covers, such as tensors of different ranks. `items` are an
  // i1 of one element, and the values for true and for false. No lowering ever sees one.
  kChoice,
};

// How much the `type` of a kSequence says of its tensors.
enum class Members : uint8_t { kNoneYet, kTyped, kMixed };

struct ValueData {
  bool is_constant() const { return elements && is_known.empty(); }

  Writer* writer = nullptr;
  Kind kind = Kind::kTensor;
  TensorType type;
  Members members = Members::kTyped;
  Values items;
  // Of a tensor or a kSequence. A constant gets one only when an op reads it.
  mlir::Value ir;

  // What is known of a tensor's elements: those that `is_known` marks, or all if that is empty.
  std::optional<Tensor> elements;
  std::vector<uint8_t> is_known;
  mlir::TypedAttr attribute;  // That holds a constant already, or null.
};

// Refuses an absent value.
ValueData& DataOf(Value value);
inline Kind KindOf(Value value) { return DataOf(value).kind; }
inline Writer& WriterOf(Value value) { return *DataOf(value).writer; }

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_VALUE_DATA_H_
