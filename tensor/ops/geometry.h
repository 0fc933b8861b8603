// What an op's attributes mean for operands of given extents. The shape rules and every back end
// read them through these, so that they cannot disagree. Each throws StatusError on attributes that
// InferTypes refuses.
#ifndef WEFT_TENSOR_OPS_GEOMETRY_H_
#define WEFT_TENSOR_OPS_GEOMETRY_H_

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "weft/abi.h"
#include "weft/tensor/ops/op.h"

namespace weft::tensor {

template <typename T>
using PerAxis = absl::InlinedVector<T, 4>;
using AxisSet = std::bitset<WEFT_MAX_RANK>;

// How many elements `operand` gives the attribute `name`, which it must suit.
size_t AttributeLength(const Op& op, std::string_view name, const TensorType& operand);

// The attribute `axis`, counted from the front.
size_t AxisOf(const Op& op, size_t rank);

// The axes that a reduce_* op removes.
AxisSet ReducedAxes(const Op& op, size_t rank);

// For each axis of a transpose's result, the operand's axis.
Dims Permutation(const Op& op, size_t rank);

struct SliceAxis {
  int64_t start;
  int64_t step;  // 1 if `count` is below 2.
  int64_t count;
};
// One for every axis of the operand.
PerAxis<SliceAxis> SliceAxes(const Op& op, const TensorType& operand);

// A pad first drops what its negative pads cover, and then extends what it has kept.
struct PadAxis {
  int64_t first_kept;
  int64_t kept;
  int64_t before;  // Neither is negative.
  int64_t after;
};
// One for every axis of the operand.
PerAxis<PadAxis> PadAxes(const Op& op, const TensorType& operand);

// Tap t of output o is at input index o * stride - pad_before + t * dilation.
struct WindowAxis {
  int64_t input;
  int64_t output;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;
  int64_t pad_after;  // With ceil_mode, the last window may reach beyond it.
};
// One for each spatial axis of an op that has windows, with any "same" padding worked out. Those
// of conv_transpose and col2im lie on the result, which is then `input`; and the pads of
// conv_transpose may be negative.
PerAxis<WindowAxis> WindowAxes(const Op& op, std::span<const TensorType> operands);

struct ResizeAxis {
  int64_t input;
  int64_t output;
  double scale;  // 0 if it is `output / input`.
  // What tf_crop_and_resize takes of the input.
  double start = 0;
  double end = 1;
};
// One for every axis of the operand.
PerAxis<ResizeAxis> ResizeAxes(const Op& op, const TensorType& operand);

// The length of the signal that a dft transforms, or that an inverse one gives.
int64_t DftLength(const Op& op, const TensorType& operand);

}  // namespace weft::tensor

#endif  // WEFT_TENSOR_OPS_GEOMETRY_H_
