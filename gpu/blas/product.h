// The shape rule of a matrix product.
#ifndef WEFT_GPU_BLAS_PRODUCT_H_
#define WEFT_GPU_BLAS_PRODUCT_H_

#include <cstdint>

#include "weft/gpu_values.h"

namespace weft::gpu {

// `batch` products of an m x k matrix by a k x n one. All are row-major and packed, and an operand
// that is transposed is stored as k x m, or n x k.
struct Product {
  DType dtype;
  int64_t batch, m, n, k;
  bool transpose_a, transpose_b;
  bool shares_b;  // There is one right matrix for the whole batch.

  // In elements, from one matrix to the next.
  int64_t a_stride() const { return m * k; }
  int64_t b_stride() const { return shares_b ? 0 : k * n; }
  int64_t result_stride() const { return m * n; }

  friend auto operator<=>(const Product&, const Product&) = default;
};

struct ShapedProduct {
  Product product;  // Its batch is 0 if the result is empty.
  Shape result;
};

// Throws StatusError, with both types and shapes, if `a` and `b` cannot be multiplied.
ShapedProduct DescribeProduct(const DeviceTensor& a, const DeviceTensor& b, bool transpose_a,
                              bool transpose_b);

}  // namespace weft::gpu

#endif  // WEFT_GPU_BLAS_PRODUCT_H_
