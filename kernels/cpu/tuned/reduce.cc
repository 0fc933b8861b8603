// Reductions and softmax. Both fold along rows if the last axis is reduced, and else down columns.
#include <cmath>

#include "weft/kernels/cpu/tuned/families.h"
#include "weft/kernels/cpu/tuned/loop_nest.h"
#include "weft/kernels/cpu/tuned/vector_kernels.h"
#include "weft/tensor/ops/geometry.h"

namespace weft::tensor::tuned {
namespace {

// The columns that are folded together. Their totals are on the stack, and stay in L1.
constexpr int64_t kBandWidth = 512;
template <typename T>
using Band = std::array<T, kBandWidth>;

// Cuts each of `count` matrices into bands, and calls `body(matrix, first_column, width)`.
void ForEachBand(const StepCall& call, int64_t count, int64_t rows, int64_t columns,
                 absl::FunctionRef<void(int64_t, int64_t, int64_t)> body) {
  const int64_t bands = DivideUp(columns, kBandWidth);
  ForEachPiece(call, count * bands, rows * std::min(columns, kBandWidth),
               [&](int64_t begin, int64_t end) {
                 for (int64_t band = begin; band < end; ++band) {
                   const int64_t first = band % bands * kBandWidth;
                   body(band / bands, first, std::min(columns - first, kBandWidth));
                 }
               });
}

struct Reduction {
  void AlongRows(const StepCall& call) const {
    const float* const operand = call.data<float>(0);
    float* const result = call.data<float>(1);
    ForEachPiece(call, kept.size(), reduced.size() * adjacent, [&](int64_t begin, int64_t end) {
      kept.ForEach(begin, end, [&](int64_t position, const auto& start) {
        double total = reducer.identity;
        reduced.ForEach(0, reduced.size(), [&](int64_t /*row*/, const auto& offsets) {
          total = reducer.fold_row(total, operand + start[0] + offsets[0], adjacent);
        });
        result[position] = static_cast<float>(total / divisor);
      });
    });
  }

  void DownColumns(const StepCall& call) const {
    ForEachBand(call, kept.size(), reduced.size(), adjacent,
                [&](int64_t matrix, int64_t first, int64_t width) {
                  const float* const operand =
                      call.data<float>(0) + kept.OffsetsAt(matrix)[0] + first;
                  Band<double> totals;
                  std::fill_n(totals.begin(), width, reducer.identity);
                  reduced.ForEach(0, reduced.size(), [&](int64_t /*row*/, const auto& offsets) {
                    reducer.fold_columns(totals.data(), operand + offsets[0], width);
                  });
                  float* const result = call.data<float>(1) + (matrix * adjacent) + first;
                  for (int64_t i = 0; i < width; ++i)
                    result[i] = static_cast<float>(totals[i] / divisor);
                });
  }

  void operator()(const StepCall& call) const {
    is_along_rows ? AlongRows(call) : DownColumns(call);
  }

  Reducer reducer;
  // Neither has the innermost loop over the operand, whose extent is `adjacent`.
  LoopNest kept;
  LoopNest reduced;
  int64_t adjacent = 1;
  bool is_along_rows = false;
  double divisor = 1;
};

const Reducer& ReducerOf(OpCode code) {
  const VectorKernels& kernels = BestVectorKernels();
  switch (code) {
    case OpCode::kReduceProd:
      return kernels.product;
    case OpCode::kReduceMax:
      return kernels.max;
    case OpCode::kReduceMin:
      return kernels.min;
    default:
      return kernels.sum;
  }
}

BlockFunction F32Block(OpCode code) { return FindElementKernel(code, WEFT_DTYPE_F32).block; }

// Of `count` matrices, over the rows of each. The result holds the exponentials on the way.
struct Softmax {
  // What takes the last pass from the exponentials, or the shifted operand, to the result.
  float Correction(double sum) const {
    return static_cast<float>(is_log ? std::log(sum) : 1 / sum);
  }

  void Exponentiate(const float* x, const float* top, float* y, size_t size,
                    BlockOptions options) const {
    sub(x, top, nullptr, y, size, options);
    exp(y, nullptr, nullptr, y, size, {});
  }

  void Finish(const float* x, const float* top, const float* correction, float* y, size_t size,
              BlockOptions options) const {
    if (is_log) sub(x, top, nullptr, y, size, options);
    (is_log ? sub : mul)(y, correction, nullptr, y, size, options);
  }

  void OfAdjacent(const float* x, float* y) const {
    constexpr BlockOptions kSecondIsRepeated = {.repeated = 0b10};
    const auto top = static_cast<float>(max.fold_row(max.identity, x, rows));
    Exponentiate(x, &top, y, rows, kSecondIsRepeated);
    const float correction = Correction(sum.fold_row(0, y, rows));
    Finish(x, &top, &correction, y, rows, kSecondIsRepeated);
  }

  void OfBand(const float* x, float* y, int64_t width) const {
    const int64_t end = rows * columns;
    Band<double> totals;
    Band<float> tops;
    Band<float> corrections;
    std::fill_n(totals.begin(), width, max.identity);
    for (int64_t at = 0; at < end; at += columns) max.fold_columns(totals.data(), x + at, width);
    for (int64_t i = 0; i < width; ++i) tops[i] = static_cast<float>(std::exchange(totals[i], 0));
    for (int64_t at = 0; at < end; at += columns) {
      Exponentiate(x + at, tops.data(), y + at, width, {});
      sum.fold_columns(totals.data(), y + at, width);
    }
    for (int64_t i = 0; i < width; ++i) corrections[i] = Correction(totals[i]);
    for (int64_t at = 0; at < end; at += columns)
      Finish(x + at, tops.data(), corrections.data(), y + at, width, {});
  }

  void operator()(const StepCall& call) const {
    const float* const x = call.data<float>(0);
    float* const y = call.data<float>(1);
    if (columns == 1) {
      ForEachPiece(call, count, rows, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) OfAdjacent(x + (i * rows), y + (i * rows));
      });
      return;
    }
    ForEachBand(call, count, rows, columns, [&](int64_t matrix, int64_t first, int64_t width) {
      const int64_t start = (matrix * rows * columns) + first;
      OfBand(x + start, y + start, width);
    });
  }

  bool is_log;
  int64_t count;
  int64_t rows;
  int64_t columns;
  Reducer max = BestVectorKernels().max;
  Reducer sum = BestVectorKernels().sum;
  BlockFunction sub = F32Block(OpCode::kSub);
  BlockFunction mul = F32Block(OpCode::kMul);
  BlockFunction exp = F32Block(OpCode::kExp);
};

}  // namespace

std::optional<Step> MakeReduceStep(const Problem& problem) {
  const Dims& dims = problem.operands[0].dims;
  const Dims strides = StridesOf(dims);
  const AxisSet axes = ReducedAxes(problem.op, dims.size());
  Reduction reduction = {ReducerOf(problem.op.def->code)};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    (axes[axis] ? reduction.reduced : reduction.kept).Add(dims[axis], {strides[axis]});
    if (dims[axis] != 1) reduction.is_along_rows = axes[axis];
  }
  if (problem.op.def->code == OpCode::kReduceMean)
    reduction.divisor = static_cast<double>(reduction.reduced.size());
  reduction.adjacent = (reduction.is_along_rows ? reduction.reduced : reduction.kept).Pop().extent;
  return Step::Of(std::move(reduction));
}

std::optional<Step> MakeSoftmaxStep(const Problem& problem) {
  const std::span<const int64_t> dims = problem.operands[0].dims;
  const size_t axis = AxisOf(problem.op, dims.size());
  return Step::Of(Softmax{problem.op.def->code == OpCode::kLogSoftmax, Product(dims.first(axis)),
                          dims[axis], Product(dims.subspan(axis + 1))});
}

}  // namespace weft::tensor::tuned
