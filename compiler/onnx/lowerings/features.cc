// The ops of ai.onnx.ml that prepare features, and ZipMap.
#include <cmath>
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"

namespace weft::onnx {
namespace {

// One number for all the features, or one for each.
template <typename T>
Value PerFeature(const Node& n, DType dtype, const std::vector<T>& numbers, std::string_view name) {
  if (numbers.size() == 1) return n.Constant(dtype, numbers[0]);
  return CheckShape(n, n.Constant(dtype, numbers), {n.input(0).Extent(-1)}, name);
}

Values Scaler(Node& n) {
  Value x = n.input(0).dtype() == kF64 ? n.input(0) : n.input(0).Cast(kF32);
  if (n.Has("offset")) x = x - PerFeature(n, x.dtype(), n.Floats("offset"), "offset");
  if (n.Has("scale")) x = x * PerFeature(n, x.dtype(), n.Floats("scale"), "scale");
  return {x.Cast(kF32)};
}

Values Normalizer(Node& n) {
  const Value x = n.input(0).Cast(kF32);
  const std::string norm = Choice(n, "norm", {"MAX", "L1", "L2"});
  const Value divisor = norm == "MAX"  ? Reduce(n, kReduceMax, x, {-1})
                        : norm == "L1" ? Reduce(n, kReduceSum, n.Emit(kAbs, {x}), {-1})
                                       : n.Emit(kSqrt, {Reduce(n, kReduceSum, x * x, {-1})});
  return {x / Where(Equal(divisor, 0), 1, divisor)};
}

Values Imputer(Node& n) {
  const Value x = n.input(0);
  if (!IsFloat(x.dtype())) {
    const Value imputed =
        PerFeature(n, x.dtype(), n.Ints("imputed_value_int64s"), "imputed_value_int64s");
    return {Where(Equal(x.Cast(kI64), n.Int("replaced_value_int64")), imputed, x)};
  }
  const Value imputed =
      PerFeature(n, x.dtype(), n.Floats("imputed_value_floats"), "imputed_value_floats");
  const double replaced = n.Float("replaced_value_float");
  return {Where(std::isnan(replaced) ? n.Emit(kIsNan, {x}) : Equal(x, replaced), imputed, x)};
}

Values Binarizer(Node& n) {
  return {(Widen(n.input(0)) > n.Float("threshold")).Cast(n.input(0).dtype())};
}

Values OneHotEncoder(Node& n) {
  if (!n.Has("cats_int64s")) Refuse("strings are not supported");
  const Value hot =
      Equal(Unsqueeze(n, n.input(0).Cast(kI64), {-1}), n.Constant(kI64, n.Ints("cats_int64s")));
  if (n.Int("zeros") != 0) return {hot.Cast(kF32)};
  return {
      Check(n, hot.Cast(kF32), Reduce(n, kReduceMax, hot, {-1}), "an element is in no category")};
}

// The keys or the values of a LabelEncoder.
Value Table(const Node& n, const std::string& name) {
  if (n.Has(name + "_int64s")) return n.Constant(kI64, n.Ints(name + "_int64s"));
  if (n.Has(name + "_floats")) return n.Constant(kF32, n.Floats(name + "_floats"));
  if (!n.Has(name + "_tensor")) Refuse("strings are not supported");
  return AsVector(n, n.Tensor(name + "_tensor"));
}

// As FindKeys, but a NaN matches a key that is NaN.
Value FindFloatKeys(const Node& n, Value x, Value keys) {
  const std::vector<double> all = keys.KnownFloats().value();
  std::vector<double> numbers;
  Integers positions;
  int64_t of_nan = std::ssize(all);
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    if (std::isnan(all[i])) {
      of_nan = i;
    } else {
      numbers.push_back(all[i]);
      positions.push_back(i);
    }
  }
  positions.push_back(std::ssize(all));
  const Value found =
      Gather(n, n.Constant(kI64, positions), FindKeys(n, x, n.Constant(keys.dtype(), numbers)));
  return Where(n.Emit(kIsNan, {x}), of_nan, found);
}

Values LabelEncoder(Node& n) {
  const Value x = n.input(0);
  const Value keys = Table(n, "keys");
  const Value values = CheckShape(n, Table(n, "values"), {keys.Extent(0)}, "values");
  const Value fallback = n.Has("default_tensor") ? n.Tensor("default_tensor")
                         : IsFloat(values.dtype())
                             ? n.Constant(values.dtype(), n.Float("default_float"))
                             : n.Constant(values.dtype(), n.Int("default_int64"));
  const Value found = IsFloat(keys.dtype()) ? FindFloatKeys(n, x, keys) : FindKeys(n, x, keys);
  return {Gather(n, Concat(n, {values, Reshape(n, fallback, {1})}, 0), found)};
}

// A vector counts as one row.
Value AsRows(const Node& n, Value x) { return x.rank() == 1 ? Unsqueeze(n, x, {0}) : x; }

Values ArrayFeatureExtractor(Node& n) {
  const Value indices = AsVector(n, n.input(1));
  return {Gather(n, AsRows(n, n.input(0)), Check(n, indices, indices >= 0, "an index is negative"),
                 -1)};
}

Values FeatureVectorizer(Node& n) {
  const Integers widths = n.Ints("inputdimensions");
  if (widths.size() != n.inputs().size()) Refuse("'inputdimensions' needs a number for each input");
  Values parts;
  for (size_t i = 0; i < widths.size(); ++i)
    parts.push_back(
        PadTo(n, n.Emit(kFlatten, {AsRows(n, n.input(i)).Cast(kF32)}), 1, widths[i], 0));
  return {Concat(n, parts, 1)};
}

// There are no maps. The tensor's columns are already in the order of the labels.
Values ZipMap(Node& n) { return {n.input(0)}; }

}  // namespace

void AddFeatures(Lowerings& lowerings) {
  lowerings.Add(kMlDomain, "ArrayFeatureExtractor", ArrayFeatureExtractor);
  lowerings.Add(kMlDomain, "Binarizer", Binarizer);
  lowerings.Add(kMlDomain, "FeatureVectorizer", FeatureVectorizer);
  lowerings.Add(kMlDomain, "Imputer", Imputer);
  lowerings.Add(kMlDomain, "LabelEncoder", LabelEncoder, 2);
  lowerings.Add(kMlDomain, "Normalizer", Normalizer);
  lowerings.Add(kMlDomain, "OneHotEncoder", OneHotEncoder);
  lowerings.Add(kMlDomain, "Scaler", Scaler);
  lowerings.Add(kMlDomain, "ZipMap", ZipMap);
}

}  // namespace weft::onnx
