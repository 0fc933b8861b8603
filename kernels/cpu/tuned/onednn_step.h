// Runs one of oneDNN's primitives as a step.
#ifndef WEFT_KERNELS_CPU_TUNED_ONEDNN_STEP_H_
#define WEFT_KERNELS_CPU_TUNED_ONEDNN_STEP_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "weft/kernels/cpu/tuned/onednn_api.h"
#include "weft/kernels/tensor/step.h"

namespace weft::tensor::tuned {

// An f32 operand or result, as the primitive sees it.
struct PrimitiveTensor {
  int role;  // DNNL_ARG_SRC, for instance.
  Dims dims;
  // Whether the primitive may choose another layout than row-major. The step then converts to it:
  // once for a constant that there is room to pack, and else on each run.
  bool has_free_layout;
  // Where its elements are, if it is not row-major in `dims`.
  std::vector<int64_t> strides = {};
  // The primitive reads row-major about as quickly as the step could convert it.
  bool is_free_only_if_packed = false;
};

// `tensors` are the operands and then the result. `describe` gets a layout for each.
Step MakePrimitiveStep(
    const Problem& problem, std::span<const PrimitiveTensor> tensors,
    absl::FunctionRef<Owned<dnnl_primitive_desc_t>(std::span<const const_dnnl_memory_desc_t>)>
        describe);

}  // namespace weft::tensor::tuned

#endif  // WEFT_KERNELS_CPU_TUNED_ONEDNN_STEP_H_
