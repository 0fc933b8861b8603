// Loops over the indices of tensors.
#ifndef WEFT_KERNELS_REF_WALK_H_
#define WEFT_KERNELS_REF_WALK_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "weft/kernels/ref/elements.h"
#include "weft/kernels/tensor/step.h"

namespace weft::tensor::ref {

// Looks for cancellation every so often.
class Progress {
 public:
  explicit Progress(const StepCall& call) : call_(call) {}

  // After work on so many elements.
  void Add(int64_t elements) {
    unchecked_ += elements + 1;
    if (unchecked_ < 1 << 16) return;
    unchecked_ = 0;
    call_.CheckCancelled();
  }

 private:
  const StepCall& call_;
  int64_t unchecked_ = 0;
};

// Of a row-major tensor that is broadcast to `rank` axes: 0 along those that it repeats.
Dims StridesOf(std::span<const int64_t> dims, size_t rank);

// A tensor seen as [outer, extent, inner] around one of its axes.
struct Split {
  Split(std::span<const int64_t> dims, size_t axis);

  int64_t outer = 1;
  int64_t extent;
  int64_t inner = 1;
};

// The first operand, around the attribute `axis`.
Split LanesOf(const Problem& problem);
// Gives each lane of the operand, and the matching one of a result whose lanes have `length`.
void ForEachLane(const StepCall& call, const Split& lanes, int64_t length,
                 absl::FunctionRef<void(Row from, Row to)> visit);

// Visits every index of some extents in row-major order, and tracks its place in a few tensors.
class Walk {
 public:
  static constexpr size_t kMostTensors = 4;
  // A row for each tensor, all of one length.
  using Rows = std::array<Row, kMostTensors>;

  // Each tensor has a stride for each extent.
  Walk(std::span<const int64_t> extents, std::span<const Dims> strides);
  // Over the first result, which is tensor 0, and the first `count` operands, broadcast to it.
  static Walk Broadcasting(const Problem& problem, size_t count);

  // Rows run along the last axis, or several that are contiguous, and are cut to `longest`.
  void ForEachRow(const StepCall& call, int64_t longest,
                  absl::FunctionRef<void(const Rows&)> visit) const;

 private:
  struct Axis {
    int64_t extent;
    std::array<int64_t, kMostTensors> strides;
  };
  std::vector<Axis> axes_;  // The innermost first, and none if there are no indices.
};

}  // namespace weft::tensor::ref

#endif  // WEFT_KERNELS_REF_WALK_H_
