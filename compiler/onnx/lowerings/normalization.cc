// Normalizations. Their schemas' bodies take a variance as a difference of two means, which loses
// its digits when the mean is large. These centre the elements first.
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"

namespace weft::onnx {
namespace {

struct Moments {
  Moments(const Node& n, Value x, const Integers& axes)
      : mean(Reduce(n, kReduceMean, x, axes)),
        centred(x - mean),
        variance(Reduce(n, kReduceMean, centred * centred, axes)) {}

  Value mean;
  Value centred;
  Value variance;
};

Value InverseDeviation(const Node& n, Value variance) {
  return n.Emit(kRsqrt, {variance + n.Float("epsilon")});
}

Value Standardized(const Node& n, Value x, const Integers& axes) {
  const Moments moments(n, x, axes);
  return moments.centred * InverseDeviation(n, moments.variance);
}

// An input with one element for each index of axis 1 of `x`, in the type of `x`.
Value PerChannel(const Node& n, size_t input, std::string_view name, Value x) {
  return Along(n, CheckShape(n, n.input(input), {x.Extent(1)}, name).Cast(x.dtype()), 1, x.rank());
}

Value ScaledPerChannel(const Node& n, Value x) {
  return x * PerChannel(n, 1, "scale", x) + PerChannel(n, 2, "B", x);
}

Values BatchNormalization(Node& n) {
  const Value input = n.input(0);
  const Value x = Widen(input.rank() == 1 ? Unsqueeze(n, input, {1}) : input);
  const bool is_spatial = n.Int("spatial", 1) != 0;
  const auto parameter = [&](size_t index, std::string_view name) {
    if (is_spatial) return PerChannel(n, index, name, x);
    return CheckShape(n, n.input(index), Extents(x, 1, x.rank()), name).Cast(x.dtype());
  };
  Value mean = parameter(3, "mean");
  Value variance = parameter(4, "var");

  Values results(1);
  if (n.opset() >= 14 ? n.Int("training_mode") != 0 : n.output_count() > 1) {
    Integers axes = is_spatial ? Axes(2, x.rank()) : Integers();
    axes.push_back(0);
    const Moments batch(n, x, axes);
    const double momentum = n.Float("momentum");
    const Values statistics = {mean * momentum + batch.mean * (1 - momentum),
                               variance * momentum + batch.variance * (1 - momentum), batch.mean,
                               batch.variance};
    for (const Value statistic : statistics)
      results.push_back(Squeeze(n, statistic, axes).Cast(n.input(3).dtype()));
    mean = batch.mean;
    variance = batch.variance;
  }
  const Value factor = parameter(1, "scale") * InverseDeviation(n, variance);
  const Value y = (x * factor + (parameter(2, "B") - mean * factor)).Cast(input.dtype());
  results[0] = input.rank() == 1 ? Squeeze(n, y, {1}) : y;
  return results;
}

Values InstanceNormalization(Node& n) {
  const Value x = Widen(n.input(0));
  return {ScaledPerChannel(n, Standardized(n, x, Axes(2, x.rank()))).Cast(n.input(0).dtype())};
}

// The scale and the bias are for each group at opset 18, and for each channel from 21.
Values GroupNormalization(Node& n) {
  const Value x = Widen(n.input(0));
  const int64_t groups = n.Int("num_groups");
  if (groups < 1) Refuse("'num_groups' must be positive");
  const Value whole =
      Check(n, x, Equal(x.Extent(1) % groups, 0), "'num_groups' must divide the channels");
  Value y = Standardized(
      n, Reshape(n, whole, {x.Extent(0), groups, ElementCount(n, x, 1, x.rank()) / groups}), {2});
  if (n.opset() < 21) y = ScaledPerChannel(n, y);
  y = Reshape(n, y, Extents(x, 0, x.rank()));
  return {(n.opset() < 21 ? y : ScaledPerChannel(n, y)).Cast(n.input(0).dtype())};
}

Values LayerNormalization(Node& n) {
  const Value x = n.input(0);
  const Moments moments(n, Widen(x), Axes(x.Axis(n.Int("axis")), x.rank()));
  const Value inverse = InverseDeviation(n, moments.variance);
  Value y = (moments.centred * inverse).Cast(x.dtype()) * n.input(1);
  if (n.input(2)) y = y + n.input(2);
  const DType stash = ElementType(n.Int("stash_type"));
  return {y, moments.mean.Cast(stash), inverse.Cast(stash)};
}

Values MeanVarianceNormalization(Node& n) {
  constexpr double kEpsilon = 1e-9;  // As in the schema's body.
  const Moments moments(n, Widen(n.input(0)), n.Ints("axes"));
  return {
      (moments.centred / (n.Emit(kSqrt, {moments.variance}) + kEpsilon)).Cast(n.input(0).dtype())};
}

Values LpNormalization(Node& n) {
  const Value x = Widen(n.input(0));
  const int64_t p = n.Int("p");
  if (p != 1 && p != 2) Refuse("'p' must be 1 or 2");
  const Value sum = Reduce(n, kReduceSum, p == 1 ? n.Emit(kAbs, {x}) : x * x, {n.Int("axis")});
  const Value norm = p == 1 ? sum : n.Emit(kSqrt, {sum});
  return {(x / Where(Equal(norm, 0), 1, norm)).Cast(n.input(0).dtype())};
}

// The mean square of the neighbouring channels is a pool, with the channels as a spatial axis.
Values Lrn(Node& n) {
  const Value x = Widen(n.input(0));
  const int64_t size = n.Int("size");
  if (size < 1) Refuse("'size' must be positive");
  const Value squares =
      Reshape(n, x * x, {x.Extent(0), 1, x.Extent(1), ElementCount(n, x, 2, x.rank())});
  const Value means = n.Emit(kPool, {squares},
                             {{"window", {size, 1}},
                              {"pads", {(size - 1) / 2, 0, size / 2, 0}},
                              {"count_include_pad", true}});
  const Value base =
      Reshape(n, means, Extents(x, 0, x.rank())) * n.Float("alpha") + n.Float("bias");
  return {(x / n.Emit(kPow, {base, n.Float("beta")})).Cast(n.input(0).dtype())};
}

}  // namespace

void AddNormalization(Lowerings& lowerings) {
  lowerings.Add("BatchNormalization", BatchNormalization);
  lowerings.Add("GroupNormalization", GroupNormalization);
  lowerings.Add("InstanceNormalization", InstanceNormalization);
  lowerings.Add("LayerNormalization", LayerNormalization);
  lowerings.Add("LpNormalization", LpNormalization);
  lowerings.Add("LRN", Lrn);
  lowerings.Add("MeanVarianceNormalization", MeanVarianceNormalization);
}

}  // namespace weft::onnx
