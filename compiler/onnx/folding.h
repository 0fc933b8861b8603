// Works out the results of core ops at import, with the reference steps.
#ifndef WEFT_COMPILER_ONNX_FOLDING_H_
#define WEFT_COMPILER_ONNX_FOLDING_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "weft/compiler/onnx/value.h"
#include "weft/tensor.h"

namespace weft::onnx {

// Shape arithmetic is on tensors of at most this many elements.
inline constexpr int64_t kMostSmallElements = 256;

bool IsSmall(const TensorType& type);

// As in ValueData.
struct Knowledge {
  Tensor elements;
  std::vector<uint8_t> is_known;
};

// What is known of each result of `op`, which has passed InferTypes, or else nothing. An op that
// fails gives nothing, as it may never run. A large one is worked out only if it is quick, and its
// results do not grow by much and fit in `spare_bytes`, from which they are then taken.
std::vector<Knowledge> Fold(const tensor::Op& op, const Values& operands,
                            std::span<const TensorType> results, size_t& spare_bytes);

// As by `cast`.
Tensor Convert(const Tensor& tensor, DType to);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_FOLDING_H_
