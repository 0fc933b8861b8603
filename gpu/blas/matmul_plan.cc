// cuBLASLt is column-major, so it sees each row-major matrix as its transpose. It is therefore
// asked for B'A', with the operands swapped, and that is the transpose of AB.
#include "weft/gpu/blas/matmul_plan.h"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "weft/gpu/context.h"

namespace weft::gpu {
namespace {

// What NVIDIA recommends for Hopper. A product takes only what its algorithm needs.
constexpr uint64_t kMaxWorkspaceBytes = uint64_t{32} << 20;
constexpr uintptr_t kMaxAlignment = 256;

cudaDataType DataType(DType dtype) {
  switch (dtype) {
    case WEFT_DTYPE_F16:
      return CUDA_R_16F;
    case WEFT_DTYPE_BF16:
      return CUDA_R_16BF;
    case WEFT_DTYPE_F32:
      return CUDA_R_32F;
    default:
      return CUDA_R_64F;
  }
}

// Of every matrix in a batch.
uint32_t Alignment(const Product& product, const void* first, int64_t stride) {
  const uintptr_t step = product.batch > 1 ? stride * DTypeSize(product.dtype) : 0;
  return uint32_t{1} << std::countr_zero(reinterpret_cast<uintptr_t>(first) | step | kMaxAlignment);
}

}  // namespace

class MatmulPlan::Cache {
 public:
  std::shared_ptr<const MatmulPlan> Find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    found->second.last_use = ++uses_;
    return found->second.plan;
  }

  void Add(const std::shared_ptr<const MatmulPlan>& plan) {
    const std::lock_guard lock(mutex_);
    entries_[plan->key_] = {plan, ++uses_};
    if (entries_.size() <= kKept) return;
    entries_.erase(std::ranges::min_element(
        entries_, {}, [](const auto& entry) { return entry.second.last_use; }));
  }

 private:
  struct Entry {
    std::shared_ptr<const MatmulPlan> plan;
    uint64_t last_use;
  };

  std::mutex mutex_;
  std::map<Key, Entry> entries_;
  uint64_t uses_ = 0;
};

std::shared_ptr<const MatmulPlan> MatmulPlan::For(cublasLtHandle_t handle, const Product& product,
                                                  const MatmulOperands& operands) {
  static Cache& cache = *new Cache;
  const Key key = {handle, product, Alignment(product, operands.a, product.a_stride()),
                   Alignment(product, operands.b, product.b_stride()),
                   Alignment(product, operands.result, product.result_stride())};
  std::shared_ptr<const MatmulPlan> plan = cache.Find(key);
  if (plan == nullptr) {
    plan.reset(new MatmulPlan(key));
    cache.Add(plan);
  }
  return plan;
}

MatmulPlan::MatmulPlan(const Key& key)
    : key_(key),
      operation_(NewOperation()),
      a_(NewLayout(key.product.m, key.product.k, key.product.transpose_a, key.product.a_stride())),
      b_(NewLayout(key.product.k, key.product.n, key.product.transpose_b, key.product.b_stride())),
      result_(NewLayout(key.product.m, key.product.n, false, key.product.result_stride())),
      choice_(ChooseAlgorithm()) {}

MatmulPlan::Owned<cublasLtMatmulDescOpaque_t> MatmulPlan::NewOperation() const {
  cublasLtMatmulDesc_t created = nullptr;
  WEFT_CALL_BLAS(cublasLtMatmulDescCreate, &created,
                 is_f64() ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                 is_f64() ? CUDA_R_64F : CUDA_R_32F);
  Owned<cublasLtMatmulDescOpaque_t> operation(created, Blas().cublasLtMatmulDescDestroy);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, bool transposed) {
    const int32_t value = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    WEFT_CALL_BLAS(cublasLtMatmulDescSetAttribute, created, attribute, &value, sizeof(value));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, key_.product.transpose_b);
  set(CUBLASLT_MATMUL_DESC_TRANSB, key_.product.transpose_a);
  return operation;
}

MatmulPlan::Layout MatmulPlan::NewLayout(int64_t rows, int64_t columns, bool transposed,
                                         int64_t stride) const {
  const auto [line_count, line_length] =
      transposed ? std::pair(columns, rows) : std::pair(rows, columns);
  cublasLtMatrixLayout_t created = nullptr;
  WEFT_CALL_BLAS(cublasLtMatrixLayoutCreate, &created, DataType(key_.product.dtype), line_length,
                 line_count, line_length);
  Layout layout(created, Blas().cublasLtMatrixLayoutDestroy);
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    WEFT_CALL_BLAS(cublasLtMatrixLayoutSetAttribute, created, attribute, &value, sizeof(value));
  };
  if (key_.product.batch > 1) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(key_.product.batch));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stride);
  }
  return layout;
}

cublasLtMatmulHeuristicResult_t MatmulPlan::ChooseAlgorithm() const {
  cublasLtMatmulPreference_t created = nullptr;
  WEFT_CALL_BLAS(cublasLtMatmulPreferenceCreate, &created);
  const Owned<cublasLtMatmulPreferenceOpaque_t> preference(created,
                                                           Blas().cublasLtMatmulPreferenceDestroy);
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    WEFT_CALL_BLAS(cublasLtMatmulPreferenceSetAttribute, created, attribute, &value, sizeof(value));
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMaxWorkspaceBytes);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, key_.b_alignment);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, key_.a_alignment);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, key_.result_alignment);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, key_.result_alignment);
  set(CUBLASLT_MATMUL_PREF_IMPL_MASK, ~uint64_t{CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_TF32});
  // The other schemes round partial sums to the result's type.
  if (DTypeSize(key_.product.dtype) < sizeof(float)) {
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  }

  const OutsideCapture may_load_kernels;
  cublasLtMatmulHeuristicResult_t choice{};
  int count = 0;
  WEFT_CALL_BLAS(cublasLtMatmulAlgoGetHeuristic, key_.handle, operation_.get(), b_.get(), a_.get(),
                 result_.get(), result_.get(), preference.get(), 1, &choice, &count);
  CheckBlas(count == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : choice.state,
            absl::StrCat("finding cuBLASLt's algorithm for ", key_.product.m, " x ", key_.product.k,
                         " by ", key_.product.k, " x ", key_.product.n, " of ",
                         DTypeName(key_.product.dtype)));
  return choice;
}

void MatmulPlan::Enqueue(const MatmulOperands& operands, void* workspace,
                         cudaStream_t stream) const {
  // With a beta of zero, what the result's memory held is not read.
  const auto enqueue = [&]<typename Scale>(Scale alpha, Scale beta) {
    WEFT_CALL_BLAS(cublasLtMatmul, key_.handle, operation_.get(), &alpha, operands.b, b_.get(),
                   operands.a, a_.get(), &beta, operands.result, result_.get(), operands.result,
                   result_.get(), &choice_.algo, workspace, choice_.workspaceSize, stream);
  };
  is_f64() ? enqueue(1.0, 0.0) : enqueue(1.0F, 0.0F);
}

}  // namespace weft::gpu
