// The ops that slide a window over images.
#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/formulas.h"
#include "weft/kernels/ref/walk.h"
#include "weft/kernels/ref/widened.h"
#include "weft/tensor/ops/geometry.h"

namespace weft::tensor::ref {
namespace {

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

// The windows of an op, which are the same in every plane.
class Windows {
 public:
  // They lie on `input`.
  Windows(const Problem& problem, const TensorType& input)
      : axes_(WindowAxes(problem.op, problem.operands)) {
    const bool has_input = input.elements() != 0;
    for (const WindowAxis& axis : axes_) {
      input_plane *= axis.input;
      output_plane *= axis.output;
      most_taps_ *= has_input ? std::min(axis.taps, axis.input) : 0;
    }
  }

  // How many 8-byte values ForEach needs. Too many for ScratchFor stays so, without overflowing.
  int64_t spare_count() const { return 2 * std::min(most_taps_, int64_t{1} << 60); }

  // `visit` returns how much work it did.
  void ForEach(const Widened& wide, absl::FunctionRef<int64_t(const Window&)> visit) const {
    Progress progress(wide.call);
    std::array<int64_t, WEFT_MAX_RANK> index = {};
    for (int64_t output = 0; output < output_plane; ++output) {
      progress.Add(visit(WindowAt(output, index, static_cast<Tap*>(wide.spare))));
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
Step ConvIn(const Problem& problem) {
  const Windows windows(problem, problem.operands[0]);
  const int64_t batch = problem.operands[0].dims[0];
  const int64_t groups = problem.op.Get<int64_t>("groups");
  // Of one group.
  const int64_t filters = problem.operands[1].dims[0] / groups;
  const Split weights(problem.operands[1].dims, 1);
  const int64_t channels = weights.extent;

  const auto compute = [=](const Widened& wide) {
    const Wide* bias = wide.operand<Wide>(2);
    windows.ForEach(wide, [&](const Window& window) {
      int64_t plane = 0;
      for (int64_t image = 0; image < batch; ++image) {
        for (int64_t group = 0; group < groups; ++group) {
          const int64_t first_channel = ((image * groups) + group) * channels;
          for (int64_t filter = group * filters; filter < (group + 1) * filters; ++filter) {
            Wide sum = bias != nullptr ? bias[filter] : 0;
            for (int64_t c = 0; c < channels && !window.taps.empty(); ++c) {
              const Wide* x = wide.operand<Wide>(0) + ((first_channel + c) * windows.input_plane);
              const Wide* w = wide.operand<Wide>(1) + (((filter * channels) + c) * weights.inner);
              for (const Tap& tap : window.taps) sum += x[tap.input] * w[tap.weight];
            }
            wide.result<Wide>()[(plane++ * windows.output_plane) + window.output] = sum;
          }
        }
      }
      return plane * ((channels * std::ssize(window.taps)) + 1);
    });
  };
  return WidenedStep(problem, windows.spare_count(), compute);
}

// `pool(plane, window, first)` gives one element of the result. `first` is the plane's place.
template <typename Wide>
Step PoolWith(const Problem& problem, auto pool) {
  const Windows windows(problem, problem.operands[0]);
  const int64_t planes = problem.operands[0].dims[0] * problem.operands[0].dims[1];
  const auto compute = [=](const Widened& wide) {
    windows.ForEach(wide, [&](const Window& window) {
      for (int64_t plane = 0; plane < planes; ++plane) {
        const int64_t first = plane * windows.input_plane;
        auto pooled = pool(wide.operand<Wide>(0) + first, window, first);
        wide.result<decltype(pooled)>()[(plane * windows.output_plane) + window.output] = pooled;
      }
      return planes * (std::ssize(window.taps) + 1);
    });
  };
  return WidenedStep(problem, windows.spare_count(), compute);
}

// The place that `index` would have in a plane whose axes were reversed.
int64_t ColumnMajor(int64_t index, std::span<const int64_t> extents) {
  int64_t reversed = 0;
  for (size_t axis = extents.size(); axis-- != 0; index /= extents[axis])
    reversed = (reversed * extents[axis]) + (index % extents[axis]);
  return reversed;
}

}  // namespace

// Sums and products wrap to the same bits whether they are signed or not.
Step MakeConv(const Problem& problem) {
  return (IsFloat(problem.results[0].dtype) ? ConvIn<double> : ConvIn<uint64_t>)(problem);
}

Step MakePool(const Problem& problem) {
  const DType dtype = problem.results[0].dtype;
  const auto& mode = problem.op.Get<std::string>("mode");
  if (mode == "max") {
    return VisitWide(dtype, [&]<typename Wide>(Wide) {
      return PoolWith<Wide>(problem,
                            [lowest = Lowest<Wide>(dtype)](const Wide* plane, const Window& window,
                                                           int64_t /*first*/) {
                              Wide peak = lowest;
                              for (const Tap& tap : window.taps) peak = Max(peak, plane[tap.input]);
                              return peak;
                            });
    });
  }
  const bool is_lp = mode == "lp";
  const auto p = static_cast<double>(problem.op.Get<int64_t>("p"));
  const bool counts_padding = problem.op.Get<bool>("count_include_pad");
  return PoolWith<double>(problem, [=](const double* plane, const Window& window,
                                       int64_t /*first*/) {
    double sum = 0;
    for (const Tap& tap : window.taps)
      sum += is_lp ? std::pow(std::abs(plane[tap.input]), p) : plane[tap.input];
    if (is_lp) return std::pow(sum, 1 / p);
    return sum / (counts_padding ? window.padded_count : static_cast<double>(window.taps.size()));
  });
}

Step MakeMaxPoolIndices(const Problem& problem) {
  const Dims extents(problem.operands[0].dims.begin() + 2, problem.operands[0].dims.end());
  const bool is_column_major = problem.op.Get<bool>("column_major");
  return VisitWide(problem.operands[0].dtype, [&]<typename Wide>(Wide) {
    return PoolWith<Wide>(problem,
                          [=](const Wide* plane, const Window& window, int64_t first) -> int64_t {
                            if (window.taps.empty()) return -1;
                            int64_t best = window.taps[0].input;
                            for (const Tap& tap : window.taps) {
                              if (!std::isnan(plane[best]) && !(plane[tap.input] <= plane[best]))
                                best = tap.input;
                            }
                            return first + (is_column_major ? ColumnMajor(best, extents) : best);
                          });
  });
}

// Each element of the input adds its multiple of a filter to one window of the result.
Step MakeConvTranspose(const Problem& problem) {
  const Windows windows(problem, problem.results[0]);
  const int64_t batch = problem.operands[0].dims[0];
  const int64_t channels = problem.operands[0].dims[1];
  const int64_t all_filters = problem.results[0].dims[1];
  const int64_t channels_per_group = channels / problem.op.Get<int64_t>("groups");
  const Split weights(problem.operands[1].dims, 1);
  const int64_t filters = weights.extent;  // Of one group.

  return WidenedStep(problem, windows.spare_count(), [=](const Widened& wide) {
    if (const double* bias = wide.operand(2)) {
      for (int64_t plane = 0; plane < batch * all_filters; ++plane)
        std::fill_n(wide.result() + (plane * windows.input_plane), windows.input_plane,
                    bias[plane % all_filters]);
    }
    if (channels == 0) return;
    windows.ForEach(wide, [&](const Window& window) {
      for (int64_t plane = 0; plane < batch * channels; ++plane) {
        const double x = wide.operand(0)[(plane * windows.output_plane) + window.output];
        const int64_t first_plane = plane / channels_per_group * filters;
        for (int64_t filter = 0; filter < filters; ++filter) {
          const double* w =
              wide.operand(1) + (((plane % channels * filters) + filter) * weights.inner);
          double* sums = wide.result() + ((first_plane + filter) * windows.input_plane);
          for (const Tap& tap : window.taps) sums[tap.input] += x * w[tap.weight];
        }
      }
      return batch * channels * filters * (std::ssize(window.taps) + 1);
    });
  });
}

Step MakeCol2im(const Problem& problem) {
  const TensorType& images = problem.results[0];
  const Windows windows(problem, images);
  const int64_t planes = images.dims[0] * images.dims[1];
  const int64_t block = problem.operands[0].elements() / planes;  // The columns of one plane.
  return VisitWide(images.dtype, [&]<typename Wide>(Wide) {
    return WidenedStep(problem, windows.spare_count(), [=](const Widened& wide) {
      windows.ForEach(wide, [&](const Window& window) {
        for (int64_t plane = 0; plane < planes; ++plane) {
          const Wide* column = wide.operand<Wide>(0) + (plane * block) + window.output;
          Wide* sums = wide.result<Wide>() + (plane * windows.input_plane);
          for (const Tap& tap : window.taps)
            sums[tap.input] = Add(sums[tap.input], column[tap.weight * windows.output_plane]);
        }
        return planes * (std::ssize(window.taps) + 1);
      });
    });
  });
}

}  // namespace weft::tensor::ref
