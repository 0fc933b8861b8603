#include "weft/gpu/blas/product.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace weft::gpu {
namespace {

// cuBLASLt documents no support for more rows or columns.
constexpr int64_t kMaxExtent = INT32_MAX;

struct Matrices {
  Matrices(const Shape& shape, bool transposed)
      : leading(shape.extents().first(shape.rank() - 2)),
        rows(shape.extents()[leading.size() + (transposed ? 1 : 0)]),
        columns(shape.extents()[leading.size() + (transposed ? 0 : 1)]) {}

  std::span<const int64_t> leading;
  int64_t rows, columns;
};

std::string Describe(const DeviceTensor& operand, bool transposed) {
  return operand.TypeAndShape() + (transposed ? " (transposed)" : "");
}

}  // namespace

ShapedProduct DescribeProduct(const DeviceTensor& a, const DeviceTensor& b, bool transpose_a,
                              bool transpose_b) {
  const auto refuse = [&](const auto&... reason) {
    throw StatusError({StatusCode::kInvalidArgument,
                       absl::StrCat("cannot multiply ", Describe(a, transpose_a), " by ",
                                    Describe(b, transpose_b), ": ", reason...)});
  };
  const DType dtype = a.dtype();
  if (dtype != b.dtype()) refuse("their element types differ");
  if (dtype != WEFT_DTYPE_F16 && dtype != WEFT_DTYPE_BF16 && dtype != WEFT_DTYPE_F32 &&
      dtype != WEFT_DTYPE_F64) {
    refuse("the element type must be f16, bf16, f32 or f64");
  }
  if (a.shape().rank() < 2 || b.shape().rank() < 2) refuse("each needs at least two dimensions");
  const Matrices left(a.shape(), transpose_a);
  const Matrices right(b.shape(), transpose_b);
  if (left.columns != right.rows)
    refuse("the inner extents, ", left.columns, " and ", right.rows, ", differ");
  const bool shares_b = right.leading.empty();
  if (!shares_b && !std::ranges::equal(left.leading, right.leading))
    refuse("the right operand must be one matrix, or have the same leading extents as the left");

  std::array<int64_t, WEFT_MAX_RANK> extents{};
  std::ranges::copy(std::array{left.rows, right.columns},
                    std::ranges::copy(left.leading, extents.begin()).out);
  const Shape result(std::span<const int64_t>(extents.data(), a.shape().rank()));
  Product product = {dtype,        0,           left.rows,   right.columns,
                     left.columns, transpose_a, transpose_b, shares_b};
  if (DeviceTensor::ByteSize(dtype, result) == 0) return {product, result};

  if (std::max({product.m, product.n, product.k}) > kMaxExtent)
    refuse("a matrix may have at most ", kMaxExtent, " rows or columns");
  product.batch = *Shape(left.leading).ElementCount();
  // The left matrices, one under another, are then a single tall one.
  if (shares_b && !transpose_a && product.batch * product.m <= kMaxExtent)
    product.m *= std::exchange(product.batch, 1);
  return {product, result};
}

}  // namespace weft::gpu
