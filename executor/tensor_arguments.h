// Holds a caller to the `tensor<?x3xf32>` types of a function's arguments, which the compiler has
// relied on.
#ifndef WEFT_EXECUTOR_TENSOR_ARGUMENTS_H_
#define WEFT_EXECUTOR_TENSOR_ARGUMENTS_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "weft/tensor.h"

namespace weft {

struct TensorArgument {
  // Nothing if `type` is not that of a ranked tensor of scalars.
  static std::optional<TensorArgument> Parse(uint32_t position, std::string_view type);

  bool Accepts(const Tensor& tensor) const {
    const std::span found = tensor.shape().extents();
    if (tensor.dtype() != dtype || found.size() != extents.size()) return false;
    for (size_t i = 0; i < found.size(); ++i) {
      if (extents[i] != found[i] && extents[i] != kAny) return false;
    }
    return true;
  }

  static constexpr int64_t kAny = -1;

  uint32_t position;
  DType dtype;
  absl::InlinedVector<int64_t, 4> extents;
};

}  // namespace weft

#endif  // WEFT_EXECUTOR_TENSOR_ARGUMENTS_H_
