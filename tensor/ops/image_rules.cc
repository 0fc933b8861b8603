// The shape rules of the ops that have windows, or that sample between elements.
#include "weft/tensor/ops/rules.h"

namespace weft::tensor::rules {
namespace {

// The batch and channels of the first operand, and then one field of each spatial axis.
Dims Windowed(const Op& op, Operands operands, int64_t WindowAxis::* extent = &WindowAxis::output) {
  const PerAxis<WindowAxis> axes = WindowAxes(op, operands);
  Dims dims = {operands[0].dims[0], operands[0].dims[1]};
  for (const WindowAxis& axis : axes) dims.push_back(axis.*extent);
  return dims;
}

void CheckGroups(int64_t count, std::string_view what, int64_t groups) {
  if (count != kDynamic && count % groups != 0)
    Refuse(count, " ", what, " cannot be divided into ", groups, " groups");
}

// Checks the third operand, if there is one, which may tell the number of filters.
void CheckBias(Operands operands, int64_t& filters) {
  if (operands.size() < 3) return;
  const Dims& bias = operands[2].dims;
  if (bias.size() != 1 || !MayEqual(bias[0], filters))
    Refuse("the bias must be a vector with an element for each filter");
  if (filters == kDynamic) filters = bias[0];
}

void CheckNotEmpty(const TensorType& images) {
  if (std::count(images.dims.begin() + 2, images.dims.end(), 0) != 0)
    Refuse("the images have no elements to sample");
}

}  // namespace

TensorTypes Conv(const Op& op, Operands operands) {
  const DType dtype = CommonType(operands, kNumbers);
  Dims dims = Windowed(op, operands);
  const int64_t groups = AtLeast(op, "groups", 1);
  const int64_t channels = dims[1];
  const int64_t expected = Times(operands[1].dims[1], groups);
  if (!MayEqual(channels, expected))
    Refuse("the input has ", channels, " channels, but the weights and 'groups' need ", expected);
  dims[1] = operands[1].dims[0];
  CheckBias(operands, dims[1]);
  CheckGroups(dims[1], "filters", groups);
  return {{dtype, std::move(dims)}};
}

TensorTypes ConvTranspose(const Op& op, Operands operands) {
  const DType dtype = CommonType(operands, kFloats);
  Dims dims = Windowed(op, operands, &WindowAxis::input);
  const int64_t groups = AtLeast(op, "groups", 1);
  const Dims& weights = operands[1].dims;
  if (!MayEqual(dims[1], weights[0]))
    Refuse("the input has ", dims[1], " channels, but the weights need ", weights[0]);
  CheckGroups(weights[0], "channels", groups);
  dims[1] = Times(weights[1], groups);
  CheckBias(operands, dims[1]);
  return {{dtype, std::move(dims)}};
}

TensorTypes DeformConv(const Op& op, Operands operands) {
  CommonType(operands, kFloats);
  TensorTypes results = Conv(op, operands.first(2));
  const int64_t groups = AtLeast(op, "offset_groups", 1);
  CheckGroups(operands[0].dims[1], "channels", groups);
  const std::span<const int64_t> taps = std::span(operands[1].dims).subspan(2);
  Dims dims = results[0].dims;
  dims[1] = Times(groups, Product(taps));
  if (operands.size() == 4) CheckDims(operands[3], dims, "the mask");
  dims[1] = Times(dims[1], std::ssize(taps));
  CheckDims(operands[2], dims, "the offsets");
  return results;
}

TensorTypes Col2im(const Op& op, Operands operands) {
  const DType dtype = CommonType(operands, kNumbers);
  CheckDims(operands[0], Dims(3, kDynamic), "the operand");
  Dims dims = {operands[0].dims[0], operands[0].dims[1]};
  int64_t taps = 1;
  int64_t windows = 1;
  for (const WindowAxis& axis : WindowAxes(op, operands)) {
    dims.push_back(axis.input);
    taps = Times(taps, axis.taps);
    windows = Times(windows, axis.output);
  }
  if (!MayEqual(windows, operands[0].dims[2]))
    Refuse("the image has ", windows, " windows, but there are ", operands[0].dims[2], " columns");
  if (taps != kDynamic) CheckGroups(dims[1], "rows", taps);
  dims[1] = taps == kDynamic || dims[1] == kDynamic ? kDynamic : dims[1] / taps;
  return {{dtype, std::move(dims)}};
}

TensorTypes Pool(const Op& op, Operands operands) {
  const bool is_max = Choice(op, "mode", {"average", "max", "lp"}) == "max";
  const DType dtype = CommonType(operands, is_max ? kNumbers : kFloats);
  AtLeast(op, "p", 1);
  return {{dtype, Windowed(op, operands)}};
}

TensorTypes MaxPoolIndices(const Op& op, Operands operands) {
  CommonType(operands, kNumbers);
  return {{WEFT_DTYPE_I64, Windowed(op, operands)}};
}

TensorTypes Resize(const Op& op, Operands operands) {
  const bool blends = Choice(op, "mode", {"nearest", "linear", "cubic"}) != "nearest";
  const bool crops = Choice(op, "coordinates",
                            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                             "tf_half_pixel_for_nn", "align_corners", "align_corners_unrounded",
                             "asymmetric", "tf_crop_and_resize"}) == "tf_crop_and_resize";
  const DType dtype = CommonType(operands, blends ? kFloats : crops ? kReals : kAnyType);
  Choice(op, "rounding", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  Dims dims;
  for (const ResizeAxis& axis : ResizeAxes(op, operands[0])) dims.push_back(axis.output);
  return {{dtype, std::move(dims)}};
}

TensorTypes GridSample(const Op& op, Operands operands) {
  const TensorType& images = operands[0];
  CheckType(images.dtype, kFloats, "the elements");
  CheckType(operands[1].dtype, kFloats, "the grid");
  Choice(op, "mode", {"nearest", "linear", "cubic"});
  Choice(op, "padding", {"zeros", "border", "reflection"});
  CheckHasSpatialAxis(images);
  CheckNotEmpty(images);
  Dims grid(images.rank(), kDynamic);
  grid.front() = images.dims[0];
  grid.back() = std::ssize(grid) - 2;
  CheckDims(operands[1], grid, "the grid");
  Dims dims = images.dims;
  std::copy(operands[1].dims.begin() + 1, operands[1].dims.end() - 1, dims.begin() + 2);
  return {{images.dtype, std::move(dims)}};
}

TensorTypes RoiAlign(const Op& op, Operands operands) {
  const DType dtype = CommonType(operands.first(2), kFloats);
  CheckType(operands[2].dtype, kIntegers, "the indices");
  CheckDims(operands[0], Dims(4, kDynamic), "the images");
  CheckDims(operands[1], {kDynamic, 4}, "the boxes");
  CheckDims(operands[2], {operands[1].dims[0]}, "the indices");
  CheckNotEmpty(operands[0]);
  Choice(op, "mode", {"average", "max"});
  AtLeast(op, "samples", 0);
  return {{dtype,
           {operands[1].dims[0], operands[0].dims[1], AtLeast(op, "height", 1),
            AtLeast(op, "width", 1)}}};
}

}  // namespace weft::tensor::rules
