#include "weft/tensor/ops/geometry.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "weft/tensor/ops/rules.h"

namespace weft::tensor {
namespace {

using rules::CheckLength;
using rules::Integers;
using rules::IsKnown;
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
  Dims known(count, kDynamic);
  for (size_t i = 0; i < count; ++i) {
    if (!IsKnown(op, name, i)) continue;
    if (numbers[i] < least || numbers[i] > kMost)
      Refuse("'", name, "' holds ", numbers[i], ", which is not between ", least, " and ", kMost);
    known[i] = numbers[i];
  }
  return known;
}

// Fills in `output`, and the pads unless `padding` is "explicit".
void PlaceWindows(WindowAxis& axis, std::string_view padding, bool is_pool, bool ceil_mode) {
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
  if (is_pool && room < 0 && room >= -axis.stride) return void(axis.output = 0);
  if (room < 0) Refuse("a window that spans ", span, " does not fit the padded extent ", padded);
  axis.output = (room / axis.stride) + 1;
  if (ceil_mode && (axis.output - 1) * axis.stride >= axis.pad_before + axis.input) --axis.output;
}

// Fills in `input`, and the pads unless they are given. `wanted` is from `output_shape`.
void PlaceTransposedWindows(WindowAxis& axis, std::string_view padding, int64_t extra,
                            std::optional<int64_t> wanted) {
  if (axis.output == 0) Refuse("a spatial axis is empty");
  if (!wanted && padding != "explicit") wanted = Times(axis.output, axis.stride);
  axis.input = wanted.value_or(kDynamic);
  if (axis.output == kDynamic || axis.taps == kDynamic) return;
  const int64_t whole = Plus(
      Plus(Times(axis.output - 1, axis.stride), Times(axis.taps - 1, axis.dilation)), extra + 1);
  // As in PlaceWindows.
  Plus(Times(Plus(whole, wanted.value_or(0)), 2), axis.pad_before + axis.pad_after);

  if (wanted) {
    const int64_t total = whole - *wanted;
    const int64_t half = total >> 1;  // Rounded down.
    axis.pad_before = padding == "same_upper" ? half : total - half;
    axis.pad_after = total - axis.pad_before;
    return;
  }
  axis.input = whole - axis.pad_before - axis.pad_after;
  if (axis.input < 0) Refuse("'pads' take more than the extent ", whole);
}

int64_t ToExtent(double extent, const ResizeAxis& axis) {
  if (extent >= 0x1p63) Refuse("the extent ", axis.input, " * ", axis.scale, " overflows i64");
  return static_cast<int64_t>(extent);
}

void ResizeByScale(ResizeAxis& axis, double scale) {
  if (!(scale > 0) || std::isinf(scale)) Refuse("'scales' holds ", scale, ", which is not a scale");
  axis.scale = scale;
  const double factor = std::abs(axis.end - axis.start) * scale;
  if (axis.input != kDynamic && factor != 1)
    axis.output = ToExtent(static_cast<double>(axis.input) * factor, axis);
}

// Gives the listed axes one scale: the least or the greatest of those that they have.
void KeepAspect(PerAxis<ResizeAxis>& axes, const Dims& listed, bool takes_least) {
  bool is_known = true;
  std::optional<double> scale;
  for (const int64_t index : listed) {
    const ResizeAxis& axis = axes[index];
    is_known = is_known && axis.input != kDynamic && axis.output != kDynamic;
    if (axis.input == 0) continue;
    const double own = static_cast<double>(axis.output) / static_cast<double>(axis.input);
    if (!scale || (own < *scale) == takes_least) scale = own;
  }
  for (const int64_t index : listed) {
    ResizeAxis& axis = axes[index];
    axis.scale = scale.value_or(1);
    axis.output =
        is_known ? ToExtent((axis.scale * static_cast<double>(axis.input)) + 0.5, axis) : kDynamic;
  }
}

}  // namespace

size_t AttributeLength(const Op& op, std::string_view name, const TensorType& operand) {
  const size_t index = op.IndexOf(name);
  if (!op.def->attributes[index].may_be_operand) Refuse("'", name, "' cannot come from an operand");
  const AttributeValue& value = op.attributes[index];
  const auto* known = std::get_if<Integers>(&value);
  const bool is_scalar = known == nullptr && !std::holds_alternative<std::vector<double>>(value);
  const bool has_integers = known != nullptr || std::holds_alternative<int64_t>(value);
  const std::string what = absl::StrCat("the operand for '", name, "'");
  rules::CheckType(operand.dtype, has_integers ? rules::kIntegers : rules::kNumbers, what);
  if (operand.rank() > 1 || !operand.is_static())
    Refuse(what, " must have a static type of rank 0 or 1");
  if (is_scalar) rules::CheckOneElement(operand, what);
  const size_t length = operand.elements();
  // No list has more than two numbers for each axis.
  if (length > 2 * WEFT_MAX_RANK)
    Refuse(what, " has ", length, " elements, and the limit is ", 2 * WEFT_MAX_RANK);
  if (known != nullptr && !known->empty() && op.IsFromOperand(name))
    CheckLength(name, known->size(), length);
  return length;
}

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
    const bool is_known = IsKnown(op, "starts", i) && IsKnown(op, "ends", i) &&
                          (steps.empty() || IsKnown(op, "steps", i));
    slices[axes[i]] = SliceOf(is_known ? operand.dims[axes[i]] : kDynamic, starts[i], ends[i],
                              steps.empty() ? 1 : steps[i]);
  }
  return slices;
}

PerAxis<PadAxis> PadAxes(const Op& op, const TensorType& operand) {
  const auto& pads = op.Get<Integers>("pads");
  const size_t named = op.Get<Integers>("axes").size();
  const Dims listed = ListedAxes(op, named != 0 ? named : operand.rank(), operand.rank());
  CheckLength("pads", pads.size(), 2 * listed.size());
  const auto dropped_by = [](int64_t pad) {
    return -std::clamp<int64_t>(pad, -std::numeric_limits<int64_t>::max(), 0);
  };
  PerAxis<PadAxis> axes;
  for (const int64_t extent : operand.dims) axes.push_back({0, extent, 0, 0});
  for (size_t i = 0; i < listed.size(); ++i) {
    PadAxis& axis = axes[listed[i]];
    if (!IsKnown(op, "pads", i) || !IsKnown(op, "pads", i + listed.size())) {
      axis.kept = kDynamic;
      continue;
    }
    const int64_t extent = axis.kept;
    const int64_t before = pads[i];
    const int64_t after = pads[i + listed.size()];
    const int64_t dropped = Plus(dropped_by(before), dropped_by(after));
    if (extent != kDynamic && dropped > extent)
      Refuse("'pads' drops ", dropped, " from axis ", listed[i], ", whose extent is ", extent);
    axis = {dropped_by(before), extent == kDynamic ? kDynamic : extent - dropped,
            std::max<int64_t>(before, 0), std::max<int64_t>(after, 0)};
  }
  return axes;
}

PerAxis<WindowAxis> WindowAxes(const Op& op, std::span<const TensorType> operands) {
  using enum OpCode;
  const OpCode code = op.def->code;
  const Dims& input = operands[0].dims;
  rules::CheckHasSpatialAxis(operands[0]);
  const Dims extents =
      code == kCol2im ? rules::ExtentsIn(op, "image") : Dims(input.begin() + 2, input.end());
  const size_t count = extents.size();
  if (count == 0) Refuse("'image' is empty");
  const bool is_pool = code == kPool || code == kMaxPoolIndices;
  Dims taps;
  if (is_pool || code == kCol2im) {
    CheckLength("window", op.Get<Integers>("window").size(), count);
    taps = WindowNumbers(op, "window", count, 1);
  } else {
    if (operands[1].rank() != input.size()) Refuse("the weights must have the input's rank");
    taps.assign(operands[1].dims.begin() + 2, operands[1].dims.end());
    if (std::ranges::count(taps, 0) != 0) Refuse("the window is empty");
  }
  const Dims strides = WindowNumbers(op, "strides", count, 1);
  const Dims dilations = WindowNumbers(op, "dilations", count, 1);
  const Dims pads = WindowNumbers(op, "pads", 2 * count, 0);
  const std::string_view padding =
      code == kCol2im || code == kDeformConv
          ? "explicit"
          : rules::Choice(op, "padding", {"explicit", "same_upper", "same_lower"});
  if (padding != "explicit" && std::ranges::max(pads) != 0)
    Refuse("'pads' cannot be given when 'padding' is \"", padding, "\"");

  PerAxis<WindowAxis> axes;
  for (size_t i = 0; i < count; ++i)
    axes.push_back(
        {extents[i], kDynamic, taps[i], strides[i], dilations[i], pads[i], pads[i + count]});
  if (code != kConvTranspose) {
    for (WindowAxis& axis : axes)
      PlaceWindows(axis, padding, is_pool, is_pool && op.Get<bool>("ceil_mode"));
    return axes;
  }
  const Dims extra = WindowNumbers(op, "output_padding", count, 0);
  const Dims wanted = rules::ExtentsIn(op, "output_shape");
  if (!wanted.empty()) CheckLength("output_shape", wanted.size(), count);
  for (size_t i = 0; i < count; ++i) {
    axes[i].output = extents[i];
    PlaceTransposedWindows(axes[i], padding, extra[i],
                           wanted.empty() ? std::nullopt : std::optional(wanted[i]));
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
  const auto& roi = op.Get<std::vector<double>>("roi");
  const bool crops = op.Get<std::string>("coordinates") == "tf_crop_and_resize";
  if (crops) CheckLength("roi", roi.size(), 2 * count);
  const bool knows_roi = !crops || !op.IsFromOperand("roi");

  PerAxis<ResizeAxis> axes;
  for (const int64_t extent : operand.dims) axes.push_back({extent, extent, 1});
  for (size_t i = 0; i < count; ++i) {
    ResizeAxis& axis = axes[listed[i]];
    if (crops && knows_roi) {
      axis.start = roi[i];
      axis.end = roi[i + count];
      if (!std::isfinite(axis.end - axis.start)) Refuse("'roi' must be finite");
    }
    if (sizes.empty() ? op.IsFromOperand("scales") || !knows_roi : !IsKnown(op, "sizes", i)) {
      axis.output = kDynamic;
    } else if (sizes.empty()) {
      ResizeByScale(axis, scales[i]);
    } else if (sizes[i] < 0 || (axis.input == 0 && sizes[i] != 0)) {
      Refuse("axis ", listed[i], " cannot be resized to ", sizes[i]);
    } else {
      axis.output = sizes[i];
      axis.scale = 0;
    }
  }
  const auto aspect = rules::Choice(op, "aspect", {"stretch", "not_larger", "not_smaller"});
  if (!sizes.empty() && aspect != "stretch") KeepAspect(axes, listed, aspect == "not_larger");
  return axes;
}

int64_t DftLength(const Op& op, const TensorType& operand) {
  const size_t axis = AxisOf(op, operand.rank());
  if (axis + 1 == operand.rank()) Refuse("the last axis cannot be transformed");
  const Dims given = rules::ExtentsIn(op, "length");
  if (given.size() > 1) CheckLength("length", given.size(), 1);
  int64_t length = given.empty() ? operand.dims[axis] : given[0];
  if (given.empty() && length > 0 && op.Get<bool>("inverse") && op.Get<bool>("onesided"))
    length = Times(length - 1, 2);
  if (length == 0) Refuse("the signal's length is 0");
  return length;
}

}  // namespace weft::tensor
