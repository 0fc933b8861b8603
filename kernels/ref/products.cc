// matmul, conv and pool. Each widens its whole operands into its scratch memory first.
#include <algorithm>
#include <array>
#include <cmath>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/formulas.h"
#include "weft/kernels/ref/walk.h"
#include "weft/tensor/ops/geometry.h"

namespace weft::tensor::ref {
namespace {

// The wide values of an op whose operands and result have one element type. An operand that the op
// lacks is null. `spare` is more scratch memory.
template <typename Wide>
struct Widened {
  std::array<const Wide*, 3> operands;
  Wide* result;
  int64_t* spare;
};

// A step that calls `compute(call, widened)` to fill the wide result.
template <typename Wide>
Step WidenedStep(const Problem& problem, int64_t spare_count, auto compute) {
  const DType dtype = problem.results[0].dtype;
  const size_t arity = problem.operands.size();
  std::array<int64_t, 3> counts = {};
  for (size_t i = 0; i < arity; ++i) counts[i] = problem.operands[i].elements();
  const int64_t result_count = problem.results[0].elements();
  const auto run = [=](const StepCall& call) {
    Widened<Wide> widened = {};
    Wide* next = call.data<Wide>(arity + 1);
    for (size_t i = 0; i < arity; next += counts[i++]) {
      Load(dtype, call.data(i), {0, counts[i]}, next);
      widened.operands[i] = next;
    }
    widened.result = next;
    widened.spare = reinterpret_cast<int64_t*>(next + result_count);
    compute(call, widened);
    Store(widened.result, dtype, call.data(arity), {0, result_count});
  };
  return Step::Of(run, ScratchFor({counts[0], counts[1], counts[2], result_count, spare_count}));
}

// A tap of a window that lies inside the input: its place in an input plane, and in a filter.
struct Tap {
  int64_t input;
  uint64_t weight;  // It may wrap in a pool, which has no use for it.
};

struct Window {
  int64_t output;  // Its place in a plane of the result.
  std::span<const Tap> taps;
  double padded_count;  // With the taps that lie in the padding.
};

// The windows of a conv or pool, which are the same in every plane.
class Windows {
 public:
  explicit Windows(const Problem& problem) : axes_(WindowAxes(problem.op, problem.operands)) {
    const bool has_input = problem.operands[0].elements() != 0;
    for (const WindowAxis& axis : axes_) {
      input_plane *= axis.input;
      output_plane *= axis.output;
      most_taps_ *= has_input ? std::min(axis.taps, axis.input) : 0;
    }
  }

  // How many 8-byte values ForEach needs. Too many for ScratchFor stays so, without overflowing.
  int64_t spare_count() const { return 2 * std::min(most_taps_, int64_t{1} << 60); }

  // `visit` returns how much work it did.
  void ForEach(const StepCall& call, int64_t* spare,
               absl::FunctionRef<int64_t(const Window&)> visit) const {
    Progress progress(call);
    std::array<int64_t, WEFT_MAX_RANK> index = {};
    for (int64_t output = 0; output < output_plane; ++output) {
      progress.Add(visit(WindowAt(output, index, reinterpret_cast<Tap*>(spare))));
      for (size_t i = axes_.size(); i-- != 0 && ++index[i] == axes_[i].output;) index[i] = 0;
    }
  }

  int64_t input_plane = 1;
  int64_t output_plane = 1;

 private:
  // How many taps of a window that begins at `start` lie before `limit`.
  static int64_t TapsBefore(const WindowAxis& axis, int64_t start, int64_t limit) {
    if (start >= limit) return 0;
    if (start + ((axis.taps - 1) * axis.dilation) < limit) return axis.taps;
    return ((limit - start - 1) / axis.dilation) + 1;
  }

  Window WindowAt(int64_t output, std::span<const int64_t> index, Tap* taps) const {
    double padded_count = 1;
    int64_t count = most_taps_ == 0 ? 0 : 1;
    if (count != 0) taps[0] = {0, 0};
    for (size_t i = 0; i < axes_.size(); ++i) {
      const WindowAxis& axis = axes_[i];
      const int64_t start = (index[i] * axis.stride) - axis.pad_before;
      padded_count *= static_cast<double>(TapsBefore(axis, start, axis.input + axis.pad_after));
      const int64_t first = TapsBefore(axis, start, 0);
      const int64_t inside = TapsBefore(axis, start, axis.input) - first;
      // Each tap so far becomes `inside` of them. Going backwards overwrites none too soon.
      for (int64_t old = count; old-- != 0;) {
        const Tap outer = taps[old];
        for (int64_t t = 0; t < inside; ++t) {
          taps[(old * inside) + t] = {
              (outer.input * axis.input) + start + ((first + t) * axis.dilation),
              (outer.weight * axis.taps) + first + t};
        }
      }
      count *= inside;
    }
    return {output, std::span(taps, count), padded_count};
  }

  PerAxis<WindowAxis> axes_;
  int64_t most_taps_ = 1;
};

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

  return WidenedStep<Wide>(problem, 0, [=](const StepCall& call, const Widened<Wide>& wide) {
    Progress progress(call);
    Wide* sums = wide.result;
    walk.ForEachRow(call, 1, [&](const Walk::Rows& matrices) {
      const Wide* left = wide.operands[0] + matrices[0].first;
      for (int64_t row = 0; row < rows; ++row, sums += columns) {
        std::fill_n(sums, columns, 0);
        const Wide* right = wide.operands[1] + matrices[1].first;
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

template <typename Wide>
Step ConvIn(const Problem& problem) {
  const Windows windows(problem);
  const int64_t batch = problem.operands[0].dims[0];
  const int64_t groups = problem.op.Get<int64_t>("groups");
  // Of one group.
  const int64_t filters = problem.operands[1].dims[0] / groups;
  const Split weights(problem.operands[1].dims, 1);
  const int64_t channels = weights.extent;

  const auto compute = [=](const StepCall& call, const Widened<Wide>& wide) {
    const Wide* bias = wide.operands[2];
    windows.ForEach(call, wide.spare, [&](const Window& window) {
      int64_t plane = 0;
      for (int64_t image = 0; image < batch; ++image) {
        for (int64_t group = 0; group < groups; ++group) {
          const int64_t first_channel = ((image * groups) + group) * channels;
          for (int64_t filter = group * filters; filter < (group + 1) * filters; ++filter) {
            Wide sum = bias != nullptr ? bias[filter] : 0;
            for (int64_t c = 0; c < channels && !window.taps.empty(); ++c) {
              const Wide* x = wide.operands[0] + ((first_channel + c) * windows.input_plane);
              const Wide* w = wide.operands[1] + (((filter * channels) + c) * weights.inner);
              for (const Tap& tap : window.taps) sum += x[tap.input] * w[tap.weight];
            }
            wide.result[(plane++ * windows.output_plane) + window.output] = sum;
          }
        }
      }
      return plane * ((channels * std::ssize(window.taps)) + 1);
    });
  };
  return WidenedStep<Wide>(problem, windows.spare_count(), compute);
}

// `pool(plane, window)` gives one element of the result.
template <typename Wide>
Step PoolWith(const Problem& problem, auto pool) {
  const Windows windows(problem);
  const int64_t planes = problem.operands[0].dims[0] * problem.operands[0].dims[1];
  const auto compute = [=](const StepCall& call, const Widened<Wide>& wide) {
    windows.ForEach(call, wide.spare, [&](const Window& window) {
      for (int64_t plane = 0; plane < planes; ++plane) {
        wide.result[(plane * windows.output_plane) + window.output] =
            pool(wide.operands[0] + (plane * windows.input_plane), window);
      }
      return planes * (std::ssize(window.taps) + 1);
    });
  };
  return WidenedStep<Wide>(problem, windows.spare_count(), compute);
}

}  // namespace

// Sums and products wrap to the same bits whether they are signed or not.
Step MakeMatmul(const Problem& problem) {
  return (IsFloat(problem.results[0].dtype) ? MatmulIn<double> : MatmulIn<uint64_t>)(problem);
}
Step MakeConv(const Problem& problem) {
  return (IsFloat(problem.results[0].dtype) ? ConvIn<double> : ConvIn<uint64_t>)(problem);
}

Step MakePool(const Problem& problem) {
  const DType dtype = problem.results[0].dtype;
  const auto& mode = problem.op.Get<std::string>("mode");
  if (mode == "max") {
    return VisitWide(dtype, [&]<typename Wide>(Wide) {
      return PoolWith<Wide>(
          problem, [lowest = Lowest<Wide>(dtype)](const Wide* plane, const Window& window) {
            Wide peak = lowest;
            for (const Tap& tap : window.taps) peak = Max(peak, plane[tap.input]);
            return peak;
          });
    });
  }
  const bool is_lp = mode == "lp";
  const auto p = static_cast<double>(problem.op.Get<int64_t>("p"));
  const bool counts_padding = problem.op.Get<bool>("count_include_pad");
  return PoolWith<double>(problem, [=](const double* plane, const Window& window) {
    double sum = 0;
    for (const Tap& tap : window.taps)
      sum += is_lp ? std::pow(std::abs(plane[tap.input]), p) : plane[tap.input];
    if (is_lp) return std::pow(sum, 1 / p);
    return sum / (counts_padding ? window.padded_count : static_cast<double>(window.taps.size()));
  });
}

}  // namespace weft::tensor::ref
