#include "weft/tensor/ops/geometry.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "weft/tensor/ops/rules.h"

namespace weft::tensor {
namespace {

using rules::CheckLength;
using rules::Integers;
using rules::Plus;
using rules::Refuse;
using rules::Times;

// The attribute `axes`, which is the first `count` if it is empty.
Dims ListedAxes(const Op& op, size_t count, size_t rank) {
  const auto& listed = op.Get<Integers>("axes");
  if (!listed.empty()) {
    CheckLength("axes", listed.size(), count);
    return rules::DistinctAxes(listed, rank);
  }
  Dims axes;
  for (size_t axis = 0; axis < count; ++axis) axes.push_back(rules::FromFront(axis, rank));
  return axes;
}

SliceAxis SliceOf(int64_t extent, int64_t start, int64_t end, int64_t step) {
  if (step == 0) Refuse("'steps' must not hold 0");
  if (extent == kDynamic || extent == 0) return {0, 1, extent};
  if (start < 0) start += extent;
  if (end < 0) end += extent;
  start = std::clamp<int64_t>(start, 0, step > 0 ? extent : extent - 1);
  end = step > 0 ? std::clamp<int64_t>(end, 0, extent) : std::clamp<int64_t>(end, -1, extent - 1);
  if (step > 0 ? start >= end : start <= end) return {0, 1, 0};
  const int64_t count = ((end - start + (step > 0 ? -1 : 1)) / step) + 1;
  return {start, count > 1 ? step : 1, count};
}

// An attribute of a window, of `count` numbers. An empty one stands for the least that is allowed.
Dims WindowNumbers(const Op& op, std::string_view name, size_t count, int64_t least) {
  // Far beyond any use, and low enough that a kernel's index arithmetic has room.
  constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
  const auto& numbers = op.Get<Integers>(name);
  if (numbers.empty()) return Dims(count, least);
  CheckLength(name, numbers.size(), count);
  for (const int64_t number : numbers) {
    if (number < least || number > kMost)
      Refuse("'", name, "' holds ", number, ", which is not between ", least, " and ", kMost);
  }
  return {numbers.begin(), numbers.end()};
}

// Fills in `output`, and the pads unless `padding` is "explicit".
void PlaceWindows(WindowAxis& axis, std::string_view padding, bool ceil_mode) {
  if (axis.taps == 0) Refuse("the window is empty");
  if (axis.input == kDynamic || axis.taps == kDynamic) return;
  const int64_t span = Plus(Times(axis.taps - 1, axis.dilation), 1);
  // No index that a kernel works out is further than this from 0.
  Plus(Plus(axis.input, span), axis.pad_before + axis.pad_after + (2 * axis.stride));

  if (padding != "explicit") {
    axis.output = (axis.input + axis.stride - 1) / axis.stride;
    const int64_t total =
        std::max<int64_t>(((axis.output - 1) * axis.stride) + span - axis.input, 0);
    axis.pad_before = padding == "same_upper" ? total / 2 : total - (total / 2);
    axis.pad_after = total - axis.pad_before;
    return;
  }
  const int64_t padded = axis.pad_before + axis.input + axis.pad_after;
  const int64_t room = padded - span + (ceil_mode ? axis.stride - 1 : 0);
  if (room < 0) Refuse("a window that spans ", span, " does not fit the padded extent ", padded);
  axis.output = (room / axis.stride) + 1;
  if (ceil_mode && (axis.output - 1) * axis.stride >= axis.pad_before + axis.input) --axis.output;
}

int64_t Scaled(int64_t extent, double scale) {
  if (!(scale > 0) || std::isinf(scale)) Refuse("'scales' holds ", scale, ", which is not a scale");
  if (extent == kDynamic || scale == 1) return extent;
  const double scaled = static_cast<double>(extent) * scale;
  if (scaled >= 0x1p63) Refuse("the extent ", extent, " * ", scale, " overflows i64");
  return static_cast<int64_t>(scaled);
}

}  // namespace

size_t AxisOf(const Op& op, size_t rank) { return rules::FromFront(op.Get<int64_t>("axis"), rank); }

AxisSet ReducedAxes(const Op& op, size_t rank) {
  const auto& axes = op.Get<Integers>("axes");
  if (axes.empty()) return (1U << rank) - 1;
  AxisSet reduced;
  for (const int64_t axis : rules::DistinctAxes(axes, rank)) reduced[axis] = true;
  return reduced;
}

Dims Permutation(const Op& op, size_t rank) {
  const auto& listed = op.Get<Integers>("permutation");
  if (!listed.empty()) {
    CheckLength("permutation", listed.size(), rank);
    return rules::DistinctAxes(listed, rank);
  }
  Dims reversed;
  while (rank != 0) reversed.push_back(--rank);
  return reversed;
}

PerAxis<SliceAxis> SliceAxes(const Op& op, const TensorType& operand) {
  const auto& starts = op.Get<Integers>("starts");
  const auto& ends = op.Get<Integers>("ends");
  const auto& steps = op.Get<Integers>("steps");
  CheckLength("ends", ends.size(), starts.size());
  if (!steps.empty()) CheckLength("steps", steps.size(), starts.size());
  const Dims axes = ListedAxes(op, starts.size(), operand.rank());

  PerAxis<SliceAxis> slices;
  for (const int64_t extent : operand.dims) slices.push_back({0, 1, extent});
  for (size_t i = 0; i < axes.size(); ++i) {
    slices[axes[i]] =
        SliceOf(operand.dims[axes[i]], starts[i], ends[i], steps.empty() ? 1 : steps[i]);
  }
  return slices;
}

PerAxis<PadAxis> PadAxes(const Op& op, const TensorType& operand) {
  const auto& pads = op.Get<Integers>("pads");
  CheckLength("pads", pads.size(), 2 * operand.rank());
  const auto dropped_by = [](int64_t pad) {
    return -std::clamp<int64_t>(pad, -std::numeric_limits<int64_t>::max(), 0);
  };
  PerAxis<PadAxis> axes;
  for (size_t axis = 0; axis < operand.rank(); ++axis) {
    const int64_t extent = operand.dims[axis];
    const int64_t before = pads[axis];
    const int64_t after = pads[axis + operand.rank()];
    const int64_t dropped = Plus(dropped_by(before), dropped_by(after));
    if (extent != kDynamic && dropped > extent)
      Refuse("'pads' drops ", dropped, " from axis ", axis, ", whose extent is ", extent);
    axes.push_back({dropped_by(before), extent == kDynamic ? kDynamic : extent - dropped,
                    std::max<int64_t>(before, 0), std::max<int64_t>(after, 0)});
  }
  return axes;
}

PerAxis<WindowAxis> WindowAxes(const Op& op, std::span<const TensorType> operands) {
  const Dims& input = operands[0].dims;
  if (input.size() < 3) Refuse("the input needs a batch axis, a channel axis and a spatial axis");
  const size_t count = input.size() - 2;
  const bool is_pool = op.def->code == OpCode::kPool;
  Dims taps;
  if (is_pool) {
    CheckLength("window", op.Get<Integers>("window").size(), count);
    taps = WindowNumbers(op, "window", count, 1);
  } else {
    if (operands[1].rank() != input.size()) Refuse("the weights must have the input's rank");
    taps.assign(operands[1].dims.begin() + 2, operands[1].dims.end());
  }
  const Dims strides = WindowNumbers(op, "strides", count, 1);
  const Dims dilations = WindowNumbers(op, "dilations", count, 1);
  const Dims pads = WindowNumbers(op, "pads", 2 * count, 0);
  const auto padding = rules::Choice(op, "padding", {"explicit", "same_upper", "same_lower"});
  if (padding != "explicit" && std::ranges::max(pads) != 0)
    Refuse("'pads' cannot be given when 'padding' is \"", padding, "\"");

  PerAxis<WindowAxis> axes;
  for (size_t i = 0; i < count; ++i) {
    axes.push_back(
        {input[i + 2], kDynamic, taps[i], strides[i], dilations[i], pads[i], pads[i + count]});
    PlaceWindows(axes.back(), padding, is_pool && op.Get<bool>("ceil_mode"));
  }
  return axes;
}

PerAxis<ResizeAxis> ResizeAxes(const Op& op, const TensorType& operand) {
  const auto& scales = op.Get<std::vector<double>>("scales");
  const auto& sizes = op.Get<Integers>("sizes");
  if (scales.empty() == sizes.empty()) Refuse("exactly one of 'scales' and 'sizes' must be given");
  const size_t count = scales.size() + sizes.size();
  if (op.Get<Integers>("axes").empty())
    CheckLength(sizes.empty() ? "scales" : "sizes", count, operand.rank());
  const Dims listed = ListedAxes(op, count, operand.rank());

  PerAxis<ResizeAxis> axes;
  for (const int64_t extent : operand.dims) axes.push_back({extent, extent, 1});
  for (size_t i = 0; i < count; ++i) {
    ResizeAxis& axis = axes[listed[i]];
    if (sizes.empty()) {
      axis = {axis.input, Scaled(axis.input, scales[i]), scales[i]};
      continue;
    }
    if (sizes[i] < 0 || (axis.input == 0 && sizes[i] != 0))
      Refuse("axis ", listed[i], " cannot be resized to ", sizes[i]);
    axis = {axis.input, sizes[i], 0};
  }
  return axes;
}

}  // namespace weft::tensor
