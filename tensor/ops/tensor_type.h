#ifndef WEFT_TENSOR_OPS_TENSOR_TYPE_H_
#define WEFT_TENSOR_OPS_TENSOR_TYPE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/container/inlined_vector.h"
#include "weft/types.h"

namespace weft::tensor {

// An extent that is not known until the program runs.
inline constexpr int64_t kDynamic = -1;

using Dims = absl::InlinedVector<int64_t, 6>;

// The element type and extents of a row-major tensor. The rank is always known.
struct TensorType {
  friend bool operator==(const TensorType&, const TensorType&) = default;

  size_t rank() const { return dims.size(); }
  bool is_static() const { return std::ranges::count(dims, kDynamic) == 0; }

  // Of a static type that has passed InferTypes, so that they cannot overflow.
  int64_t elements() const {
    if (std::ranges::count(dims, 0) != 0) return 0;
    int64_t count = 1;
    for (const int64_t extent : dims) count *= extent;
    return count;
  }
  size_t bytes() const { return elements() * DTypeSize(dtype); }

  // As a program spells it: "tensor<?x3xf32>".
  std::string ToString() const {
    std::string text = "tensor<";
    for (const int64_t extent : dims)
      text.append(extent == kDynamic ? "?" : std::to_string(extent)).append("x");
    return text.append(DTypeName(dtype)).append(">");
  }

  DType dtype = WEFT_DTYPE_F32;
  Dims dims;
};

using TensorTypes = absl::InlinedVector<TensorType, 2>;

}  // namespace weft::tensor

#endif  // WEFT_TENSOR_OPS_TENSOR_TYPE_H_
