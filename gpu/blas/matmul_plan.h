// cuBLASLt's descriptors and algorithm for one kind of product.
#ifndef WEFT_GPU_BLAS_MATMUL_PLAN_H_
#define WEFT_GPU_BLAS_MATMUL_PLAN_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "weft/gpu/blas/cublas_lt.h"
#include "weft/gpu/blas/product.h"

namespace weft::gpu {

struct MatmulOperands {
  const std::byte* a;
  const std::byte* b;
  std::byte* result;
};

// Immutable. Its methods need the handle's context to be current, and throw StatusError.
class MatmulPlan {
 public:
  // How many plans are kept. The one that has gone unused for longest makes way.
  static constexpr size_t kKept = 1024;

  // A plan that suits memory aligned as `operands` are. No extent of `product` may be 0.
  static std::shared_ptr<const MatmulPlan> For(cublasLtHandle_t handle, const Product& product,
                                               const MatmulOperands& operands);

  size_t workspace_bytes() const { return choice_.workspaceSize; }
  void Enqueue(const MatmulOperands& operands, void* workspace, cudaStream_t stream) const;

 private:
  struct Key {
    cublasLtHandle_t handle;
    Product product;
    uint32_t a_alignment, b_alignment, result_alignment;

    friend auto operator<=>(const Key&, const Key&) = default;
  };
  template <typename T>
  using Owned = std::unique_ptr<T, cublasStatus_t (*)(T*)>;
  using Layout = Owned<cublasLtMatrixLayoutOpaque_t>;
  class Cache;

  explicit MatmulPlan(const Key& key);
  Owned<cublasLtMatmulDescOpaque_t> NewOperation() const;
  Layout NewLayout(int64_t rows, int64_t columns, bool transposed, int64_t stride) const;
  cublasLtMatmulHeuristicResult_t ChooseAlgorithm() const;
  bool is_f64() const { return key_.product.dtype == WEFT_DTYPE_F64; }

  const Key key_;
  const Owned<cublasLtMatmulDescOpaque_t> operation_;
  const Layout a_, b_, result_;
  const cublasLtMatmulHeuristicResult_t choice_;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_BLAS_MATMUL_PLAN_H_
