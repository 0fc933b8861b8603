// The ops that read images between their elements, at points that the data gives.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <string>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/formulas.h"
#include "weft/kernels/ref/walk.h"
#include "weft/kernels/ref/widened.h"
#include "weft/tensor/ops/check_index.h"
#include "weft/tensor/ops/geometry.h"

namespace weft::tensor::ref {
namespace {

// The elements along one axis that a point reads.
struct Tap {
  int64_t index;
  double weight;
};
using Taps = absl::InlinedVector<Tap, 4>;

enum class Mode : uint8_t { kNearest, kLinear, kCubic };
enum class Padding : uint8_t { kZeros, kBorder, kReflection };

struct Sampler {
  // Elements are at whole coordinates.
  Taps TapsAt(double coordinate, int64_t extent) const {
    if (mode == Mode::kNearest) coordinate = std::nearbyint(coordinate);
    coordinate = Inside(coordinate, extent);
    if (std::isnan(coordinate)) return {{0, coordinate}};
    const int reach = mode == Mode::kCubic ? 2 : 1;
    Taps taps;
    for (int offset = 1 - reach; offset <= reach; ++offset) {
      const double whole = std::floor(coordinate) + offset;
      const double weight = mode == Mode::kCubic ? CubicWeight(coordinate - whole, -0.75)
                                                 : LinearWeight(coordinate - whole);
      const double index = Inside(whole, extent);
      if (weight != 0 && index >= 0 && index < static_cast<double>(extent))
        taps.push_back({static_cast<int64_t>(index), weight});
    }
    return taps;
  }

  // Where the padding takes a coordinate that is beyond the border.
  double Inside(double coordinate, int64_t extent) const {
    const auto last = static_cast<double>(extent - 1);
    const double low = align_corners ? 0 : -0.5;
    const double width = last - (2 * low);
    if (padding == Padding::kZeros || (coordinate >= low && coordinate <= low + width))
      return coordinate;
    if (padding == Padding::kBorder || width == 0) return std::clamp(coordinate, 0.0, last);
    return low + std::abs(std::remainder(coordinate - low, 2 * width));
  }

  Mode mode = Mode::kLinear;
  Padding padding = Padding::kZeros;
  bool align_corners = false;
};

// The weighted sum over every choice of one tap for each axis.
double Blend(const double* plane, std::span<const int64_t> extents, std::span<const Taps> taps,
             int64_t place = 0) {
  if (taps.empty()) return plane[place];
  double sum = 0;
  for (const Tap& tap : taps[0])
    sum += tap.weight *
           Blend(plane, extents.subspan(1), taps.subspan(1), (place * extents[0]) + tap.index);
  return sum;
}

Dims SpatialExtents(const TensorType& type) { return {type.dims.begin() + 2, type.dims.end()}; }
int64_t PlaneSize(const TensorType& type) { return Split(type.dims, 1).inner; }

// How many elements Blend reads.
int64_t Work(std::span<const Taps> taps) {
  int64_t work = 1;
  for (const Taps& axis : taps) work *= std::max<int64_t>(std::ssize(axis), 1);
  return work;
}

// A box of roi_align along one axis, cut into bins, each of which has `samples` points.
struct Bins {
  // A point within an element's width of the image counts as on its edge.
  Taps TapsOf(int64_t bin, int64_t sample) const {
    const double coordinate =
        start +
        (size * (static_cast<double>(bin) + ((static_cast<double>(sample) + 0.5) / samples)));
    if (!(coordinate >= -1 && coordinate <= static_cast<double>(extent))) return {{0, 0}};
    const double inside = std::clamp(coordinate, 0.0, static_cast<double>(extent - 1));
    const auto low = static_cast<int64_t>(inside);
    const double weight = inside - static_cast<double>(low);
    return {{low, 1 - weight}, {std::min(low + 1, extent - 1), weight}};
  }

  int64_t extent;
  double start;
  double size;
  double samples;
};

struct RoiAlign {
  void operator()(const Widened& wide) const {
    Progress progress(wide.call);
    double* result = wide.result();
    for (int64_t box = 0; box < pooled[0]; ++box) {
      const int64_t image =
          CheckIndex(wide.operand<uint64_t>(2)[box], has_signed_indices, images[0]);
      const std::array bins = {BinsOf(wide.operand(1) + (4 * box) + 1, 2),
                               BinsOf(wide.operand(1) + (4 * box), 3)};
      // More would mostly lie outside the image, and a wild box would take for ever.
      const double most = 0x1p16 + (16.0 * static_cast<double>(images[2] * images[3]));
      if (!(std::max(bins[0].samples, 1.0) * std::max(bins[1].samples, 1.0) <= most))
        throw StatusError(
            {StatusCode::kOutOfRange, "the bins of box " + std::to_string(box) +
                                          " have far more samples than the image has elements"});
      for (int64_t channel = 0; channel < images[1]; ++channel) {
        const double* plane =
            wide.operand(0) + (((image * images[1]) + channel) * images[2] * images[3]);
        for (int64_t bin = 0; bin < pooled[2] * pooled[3]; ++bin)
          *result++ = Pool(plane, bins, bin / pooled[3], bin % pooled[3], progress);
      }
    }
  }

  // The box goes from `corners[0]` to `corners[2]`.
  Bins BinsOf(const double* corners, size_t axis) const {
    const double start = (corners[0] * scale) - (is_half_pixel ? 0.5 : 0);
    const double length = (corners[2] - corners[0]) * scale;
    const double size =
        (is_half_pixel ? length : std::max(length, 1.0)) / static_cast<double>(pooled[axis]);
    return {images[axis], start, size,
            samples > 0 ? static_cast<double>(samples) : std::max(std::ceil(size), 0.0)};
  }

  // As in ONNX, a maximum is over the weighted elements, and not over their sums.
  double Pool(const double* plane, const std::array<Bins, 2>& bins, int64_t row, int64_t column,
              Progress& progress) const {
    const auto rows = static_cast<int64_t>(bins[0].samples);
    const auto columns = static_cast<int64_t>(bins[1].samples);
    progress.Add(rows * columns);
    if (rows * columns == 0) return 0;
    double total = is_max ? Lowest<double>(WEFT_DTYPE_F64) : 0;
    for (int64_t sample = 0; sample < rows * columns; ++sample) {
      const Taps across = bins[1].TapsOf(column, sample % columns);
      for (const Tap& y : bins[0].TapsOf(row, sample / columns)) {
        for (const Tap& x : across) {
          const double weight = y.weight * x.weight;
          const double term = weight == 0 ? 0 : weight * plane[(y.index * images[3]) + x.index];
          total = is_max ? Max(total, term) : total + term;
        }
      }
    }
    return is_max ? total : total / static_cast<double>(rows * columns);
  }

  Dims images;
  Dims pooled;
  bool has_signed_indices;
  bool is_half_pixel;
  bool is_max;
  int64_t samples;
  double scale;
};

struct DeformConv {
  // `spare` holds what one window sees of every channel.
  void operator()(const Widened& wide) const {
    Progress progress(wide.call);
    auto* seen = static_cast<double*>(wide.spare);
    for (int64_t image = 0; image < batch; ++image) {
      for (int64_t output = 0; output < output_plane; ++output) {
        for (int64_t group = 0; group < offset_groups && channels != 0; ++group) {
          for (int64_t tap = 0; tap < tap_count; ++tap) See(wide, image, output, group, tap, seen);
        }
        const int64_t depth = channels / groups * tap_count;
        for (int64_t filter = 0; filter < filters; ++filter) {
          const double* x = seen + (filter / (filters / groups) * depth);
          wide.result()[(((image * filters) + filter) * output_plane) + output] =
              std::inner_product(x, x + depth, wide.operand(1) + (filter * depth), 0.0);
        }
        progress.Add(filters * depth);
      }
    }
  }

  void See(const Widened& wide, int64_t image, int64_t output, int64_t group, int64_t tap,
           double* seen) const {
    const int64_t point = (((image * offset_groups) + group) * tap_count) + tap;
    PerAxis<Taps> taps(axes.size());
    int64_t outputs_left = output;
    int64_t taps_left = tap;
    for (size_t i = axes.size(); i-- != 0;
         outputs_left /= axes[i].output, taps_left /= axes[i].taps) {
      const WindowAxis& axis = axes[i];
      const int64_t whole = (outputs_left % axis.output * axis.stride) - axis.pad_before +
                            (taps_left % axis.taps * axis.dilation);
      const double offset = wide.operand(2)[(((point * axes.size()) + i) * output_plane) + output];
      if (axis.input != 0)
        taps[i] = Sampler().TapsAt(static_cast<double>(whole) + offset, axis.input);
    }
    const double mask =
        wide.operand(3) != nullptr ? wide.operand(3)[(point * output_plane) + output] : 1;
    const int64_t each = channels / offset_groups;
    for (int64_t channel = group * each; channel < (group + 1) * each; ++channel) {
      const double* plane = wide.operand(0) + (((image * channels) + channel) * input_plane);
      seen[(channel * tap_count) + tap] = mask * Blend(plane, extents, taps);
    }
  }

  PerAxis<WindowAxis> axes;
  Dims extents;
  int64_t batch;
  int64_t channels;
  int64_t filters;
  int64_t groups;
  int64_t offset_groups;
  int64_t tap_count;
  int64_t input_plane;
  int64_t output_plane;
};

}  // namespace

Step MakeGridSample(const Problem& problem) {
  const auto& mode = problem.op.Get<std::string>("mode");
  const auto& padding = problem.op.Get<std::string>("padding");
  const Sampler sampler = {mode == "nearest"  ? Mode::kNearest
                           : mode == "linear" ? Mode::kLinear
                                              : Mode::kCubic,
                           padding == "zeros"    ? Padding::kZeros
                           : padding == "border" ? Padding::kBorder
                                                 : Padding::kReflection,
                           problem.op.Get<bool>("align_corners")};
  const Dims extents = SpatialExtents(problem.operands[0]);
  const int64_t input_plane = PlaneSize(problem.operands[0]);
  const Split result(problem.results[0].dims, 1);

  return WidenedStep(problem, 0, [=](const Widened& wide) {
    Progress progress(wide.call);
    const double* grid = wide.operand(1);
    PerAxis<Taps> taps(extents.size());
    for (int64_t image = 0; image < result.outer; ++image) {
      for (int64_t point = 0; point < result.inner; ++point) {
        // The grid gives the last axis first, from -1 to 1.
        for (size_t axis = extents.size(); axis-- != 0;) {
          const double fraction = (*grid++ + 1) / 2;
          const auto extent = static_cast<double>(extents[axis]);
          taps[axis] = sampler.TapsAt(
              sampler.align_corners ? fraction * (extent - 1) : (fraction * extent) - 0.5,
              extents[axis]);
        }
        for (int64_t plane = image * result.extent; plane < (image + 1) * result.extent; ++plane)
          wide.result()[(plane * result.inner) + point] =
              Blend(wide.operand(0) + (plane * input_plane), extents, taps);
        progress.Add(result.extent * Work(taps));
      }
    }
  });
}

Step MakeDeformConv(const Problem& problem) {
  const TensorType& input = problem.operands[0];
  const DeformConv conv = {.axes = WindowAxes(problem.op, problem.operands),
                           .extents = SpatialExtents(input),
                           .batch = input.dims[0],
                           .channels = input.dims[1],
                           .filters = problem.results[0].dims[1],
                           .groups = problem.op.Get<int64_t>("groups"),
                           .offset_groups = problem.op.Get<int64_t>("offset_groups"),
                           .tap_count = PlaneSize(problem.operands[1]),
                           .input_plane = PlaneSize(input),
                           .output_plane = PlaneSize(problem.results[0])};
  return WidenedStep(problem, conv.channels * conv.tap_count, conv);
}

Step MakeRoiAlign(const Problem& problem) {
  const Op& op = problem.op;
  return WidenedStep(problem, 0,
                     RoiAlign{.images = problem.operands[0].dims,
                              .pooled = problem.results[0].dims,
                              .has_signed_indices = IsSigned(problem.operands[2].dtype),
                              .is_half_pixel = op.Get<bool>("half_pixel"),
                              .is_max = op.Get<std::string>("mode") == "max",
                              .samples = op.Get<int64_t>("samples"),
                              .scale = op.Get<double>("scale")});
}

}  // namespace weft::tensor::ref
