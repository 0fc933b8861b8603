// The ops on matrices.
#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/walk.h"
#include "weft/kernels/ref/widened.h"

namespace weft::tensor::ref {
namespace {

// Over a matrix of matmul_integer, and its zero point.
Walk ZeroPointWalk(const Problem& problem, size_t matrix) {
  const Dims& dims = problem.operands[matrix].dims;
  return {dims, std::array{StridesOf(dims, dims.size()),
                           StridesOf(problem.operands[matrix + 2].dims, dims.size())}};
}

template <typename Wide>
Step MatmulIn(const Problem& problem) {
  // A vector on the left is one row, and on the right one column.
  Dims a = problem.operands[0].dims;
  Dims b = problem.operands[1].dims;
  if (a.size() == 1) a.insert(a.begin(), 1);
  if (b.size() == 1) b.push_back(1);
  const int64_t rows = a[a.size() - 2];
  const int64_t depth = a.back();
  const int64_t columns = b.back();
  const size_t rank = std::max(a.size(), b.size());
  const auto batch = std::span(problem.results[0].dims).first(rank - 2);
  const Walk walk(batch, std::array{StridesOf(a, rank), StridesOf(b, rank)});
  std::vector<Walk> zero_points;
  for (size_t i = 0; i + 2 < problem.operands.size(); ++i)
    zero_points.push_back(ZeroPointWalk(problem, i));

  return WidenedStep(problem, 0, [=](const Widened& wide) {
    for (size_t i = 0; i < zero_points.size(); ++i) {
      zero_points[i].ForEachRow(wide.call, 1, [&](const Walk::Rows& at) {
        wide.operand<Wide>(i)[at[0].first] -= wide.operand<Wide>(i + 2)[at[1].first];
      });
    }
    Progress progress(wide.call);
    Wide* sums = wide.result<Wide>();
    walk.ForEachRow(wide.call, 1, [&](const Walk::Rows& matrices) {
      const Wide* left = wide.operand<Wide>(0) + matrices[0].first;
      for (int64_t row = 0; row < rows; ++row, sums += columns) {
        const Wide* right = wide.operand<Wide>(1) + matrices[1].first;
        for (int64_t k = 0; k < depth; ++k, right += columns) {
          const Wide factor = *left++;
          for (int64_t column = 0; column < columns; ++column)
            sums[column] += factor * right[column];
        }
        progress.Add(depth * columns);
      }
    });
  });
}

// By elimination with partial pivoting, which overwrites the matrix.
double Determinant(double* matrix, int64_t size, Progress& progress) {
  double product = 1;
  for (int64_t k = 0; k < size; ++k) {
    double* pivot_row = matrix + (k * size);
    double* best = pivot_row;
    for (double* row = pivot_row; row != matrix + (size * size); row += size) {
      if (std::abs(row[k]) > std::abs(best[k]) || std::isnan(row[k])) best = row;
    }
    if (best[k] == 0) return 0;
    product *= best == pivot_row ? best[k] : -best[k];
    if (best != pivot_row) std::swap_ranges(best, best + size, pivot_row);
    for (double* row = pivot_row + size; row != matrix + (size * size); row += size) {
      const double factor = row[k] / pivot_row[k];
      for (int64_t column = k + 1; column < size; ++column)
        row[column] -= factor * pivot_row[column];
    }
    progress.Add(size * size);
  }
  return product;
}

}  // namespace

// Sums and products wrap to the same bits whether they are signed or not.
Step MakeMatmul(const Problem& problem) {
  return (IsFloat(problem.results[0].dtype) ? MatmulIn<double> : MatmulIn<uint64_t>)(problem);
}

Step MakeDet(const Problem& problem) {
  const int64_t size = problem.operands[0].dims.back();
  const int64_t count = problem.results[0].elements();
  return WidenedStep(problem, 0, [=](const Widened& wide) {
    Progress progress(wide.call);
    for (int64_t i = 0; i < count; ++i)
      wide.result()[i] = Determinant(wide.operand(0) + (i * size * size), size, progress);
  });
}

}  // namespace weft::tensor::ref
