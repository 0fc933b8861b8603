// Steps that first convert their whole operands to wide types, in their scratch memory.
#ifndef WEFT_KERNELS_REF_WIDENED_H_
#define WEFT_KERNELS_REF_WIDENED_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "weft/kernels/tensor/step.h"

namespace weft::tensor::ref {

// `Wide` is double for a tensor of floats, and otherwise either 64-bit integer.
struct Widened {
  static constexpr size_t kMostOperands = 4;

  // A copy, which may be changed. Null if the op lacks that operand.
  template <typename Wide = double>
  Wide* operand(size_t index) const {
    return static_cast<Wide*>(operands[index]);
  }
  // It starts as zeros.
  template <typename Wide = double>
  Wide* result() const {
    return static_cast<Wide*>(result_elements);
  }

  const StepCall& call;
  std::array<void*, kMostOperands> operands;
  void* result_elements;
  void* spare;
};

// For an op of one result, which `compute` fills. `spare` has room for `spare_count` wide values.
Step WidenedStep(const Problem& problem, int64_t spare_count,
                 std::function<void(const Widened&)> compute);

}  // namespace weft::tensor::ref

#endif  // WEFT_KERNELS_REF_WIDENED_H_
