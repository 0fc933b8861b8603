// The linear models and support vector machines of ai.onnx.ml.
#include "absl/strings/str_cat.h"
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"
#include "weft/compiler/onnx/lowerings/scores.h"

namespace weft::onnx {
namespace {

// An attribute as a matrix of that many rows.
Value Matrix(const Node& n, std::string_view name, DType dtype, int64_t rows) {
  const std::vector<double> numbers = n.Floats(name);
  if (rows < 1 || numbers.empty() || std::ssize(numbers) % rows != 0)
    Refuse(absl::StrCat("'", name, "' has ", numbers.size(), " numbers, which do not fill ", rows,
                        " rows"));
  return n.Constant(dtype, numbers, Dims{rows, std::ssize(numbers) / rows});
}

Value Vector(const Node& n, std::string_view name, DType dtype, int64_t length) {
  return CheckShape(n, n.Constant(dtype, n.Floats(name)), {length}, name);
}

// The product of each row of `x` with each row of `others`.
Value Dots(const Node& n, Value x, Value others) {
  return n.Emit(kMatmul, {x, Transpose(n, others, {1, 0})});
}

Value LinearScores(const Node& n, int64_t count) {
  const Value x = FeatureRows(n);
  const Value scores = Dots(n, x, Matrix(n, "coefficients", x.dtype(), count));
  return n.Floats("intercepts").empty() ? scores
                                        : scores + Vector(n, "intercepts", x.dtype(), count);
}

// One score stands for two classes.
Value WithOpposite(const Node& n, Value scores) {
  return scores.dim(1) == 1 && ClassCount(n) == 2 ? Concat(n, {-scores, scores}, 1) : scores;
}

Values LinearRegressor(Node& n) {
  return {Transformed(n, LinearScores(n, n.Int("targets"))).Cast(kF32)};
}

Values LinearClassifier(Node& n) {
  int64_t count = std::ssize(n.Floats("intercepts"));
  if (count == 0)
    count = n.input(0).dim(-1) == std::ssize(n.Floats("coefficients")) ? 1 : ClassCount(n);
  const Value scores = WithOpposite(n, LinearScores(n, count));
  return Classified(n, scores);
}

// [rows, support vectors]. It is in f64, as a distance is the difference of much larger sums.
Value Kernels(const Node& n, int64_t count) {
  const Value x = FeatureRows(n).Cast(kF64);
  const Value vectors = Matrix(n, "support_vectors", kF64, count);
  const Value dots = Dots(n, x, vectors);
  const std::string kind = Choice(n, "kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  if (kind == "LINEAR") return dots;
  std::vector<double> parameters = n.Floats("kernel_params");
  parameters.resize(3);
  const double gamma = parameters[0];
  if (kind == "RBF") {
    const Value squares =
        Reduce(n, kReduceSum, x * x, {1}) + Reduce(n, kReduceSum, vectors * vectors, {1}, false);
    return n.Emit(kExp, {(dots * 2 - squares) * gamma});
  }
  const Value affine = dots * gamma + parameters[1];
  return kind == "POLY" ? n.Emit(kPow, {affine, parameters[2]}) : n.Emit(kTanh, {affine});
}

// For a machine with no support vectors, the coefficients apply to the features themselves.
Value MachineScores(const Node& n, int64_t vectors, int64_t count) {
  const Value inputs = vectors > 0 ? Kernels(n, vectors) : FeatureRows(n).Cast(kF64);
  return Dots(n, inputs, Matrix(n, "coefficients", kF64, count)) + Vector(n, "rho", kF64, 1);
}

Values SvmRegressor(Node& n) {
  Value scores = MachineScores(n, n.Int("n_supports"), 1);
  if (n.Int("one_class") != 0) scores = (scores > 0).Cast(kF64) * 2 - 1;
  return {Transformed(n, scores).Cast(kF32)};
}

// Every two classes, in the order of their decisions.
struct Pairs {
  Pairs(const Node& n, int64_t classes) : classes(classes), count(classes * (classes - 1) / 2) {
    offsets = Vector(n, "rho", kF64, count);
    Integers firsts;
    Integers seconds;
    for (int64_t i = 0; i < classes; ++i) {
      for (int64_t j = i + 1; j < classes; ++j) {
        firsts.push_back(i);
        seconds.push_back(j);
      }
    }
    first = n.Constant(kI64, firsts);
    second = n.Constant(kI64, seconds);
  }

  int64_t classes;
  int64_t count;
  Value offsets;
  Value first;
  Value second;
};

// [rows, pairs]: positive where the first class wins. Each class's vectors have a coefficient
// against each other class.
Value Decisions(const Node& n, const Pairs& pairs, const Integers& sizes) {
  const int64_t others = pairs.classes - 1;
  const Value coefficients = Matrix(n, "coefficients", kF64, others);
  const int64_t vectors = coefficients.dim(1);
  const Value kernels = Kernels(n, vectors);
  Values shares;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || size > vectors - start) break;
    shares.push_back(Dots(n, Slice(n, kernels, 1, start, start + size),
                          Slice(n, coefficients, 1, start, start + size)));
    start += size;
  }
  if (std::ssize(shares) != pairs.classes || start != vectors)
    Refuse("'vectors_per_class' does not fit the classes and the coefficients");
  const Value all = Concat(n, shares, 1);
  return Gather(n, all, pairs.first * others + pairs.second - 1, 1) +
         Gather(n, all, pairs.second * others + pairs.first, 1) + pairs.offsets;
}

// Adds each of [rows, count] `updates` to the column that `columns` names, in rows of zeros.
Value SumIntoColumns(const Node& n, Value updates, Value columns, int64_t width) {
  return n.Emit(kScatterElements,
                {Fill(n, updates.dtype(), 0, {updates.Extent(0), width}),
                 n.Emit(kBroadcastLike, {columns, updates}), updates},
                {{"axis", 1}, {"reduction", "add"}});
}

// Wu, Lin and Weng's second method: the chances p that minimise p'Qp. It stops early by the rule of
// ONNX's reference, which shows in the third digit.
Value CoupledChances(const Node& n, const Pairs& pairs, Value decisions) {
  const int64_t classes = pairs.classes;
  const Value exponent =
      decisions * Vector(n, "prob_a", kF64, pairs.count) + Vector(n, "prob_b", kF64, pairs.count);
  const Value wins = n.Emit(kClip, {n.Emit(kSigmoid, {-exponent}), 1e-7, 1 - 1e-7});
  const Value losses = 1 - wins;
  const Value rows = decisions.Extent(0);
  const Value diagonal = SumIntoColumns(n, losses * losses, pairs.first, classes) +
                         SumIntoColumns(n, wins * wins, pairs.second, classes);
  const Value above = Reshape(
      n, SumIntoColumns(n, -wins * losses, pairs.first * classes + pairs.second, classes * classes),
      {rows, classes, classes});
  const Value off_diagonal = above + Transpose(n, above, {0, 2, 1});
  // p'Qp - Qp, which is 0 at the minimum.
  const auto residual = [&](Value p) {
    const Value product =
        diagonal * p + Squeeze(n, n.Emit(kMatmul, {off_diagonal, Unsqueeze(n, p, {2})}), {2});
    return Reduce(n, kReduceSum, p * product, {1}) - product;
  };
  const auto adjust_one = [&](Value index, const Values& p) {
    const Value change = Where(Equal(Iota(n, classes), index), residual(p[0]) / diagonal, 0);
    return Values{(p[0] + change) / (Reduce(n, kReduceSum, change, {1}) + 1)};
  };
  const auto adjust_all = [&](Value /*pass*/, const Values& p) {
    const Value error = Reduce(n, kReduceMax, n.Emit(kAbs, {residual(p[0])}), {1});
    const Value is_open = error >= 0.005 / static_cast<double>(classes);
    const Value count = Where(n.Emit(kReduceMax, {is_open}), classes, 0);
    return Values{Where(is_open, n.Loop(count, p, adjust_one)[0], p[0])};
  };
  const Value even = Fill(n, kF64, 1 / static_cast<double>(classes), {rows, classes});
  return n.Loop(n.Constant(kI64, std::max<int64_t>(classes, 100)), {even}, adjust_all)[0];
}

Values SvmClassifier(Node& n) {
  const int64_t classes = ClassCount(n);
  const Integers sizes = n.Ints("vectors_per_class");
  if (sizes.empty()) {
    const Value scores = MachineScores(n, 0, classes);
    return Classified(n, scores);
  }
  const Pairs pairs(n, classes);
  const Value decisions = Decisions(n, pairs, sizes);
  const Value winners = Where(decisions > 0, pairs.first, pairs.second);
  const Value votes = SumIntoColumns(n, Fill(n, kI64, 1, {winners.Shape()}), winners, classes);
  const bool has_chances = !n.Floats("prob_a").empty();
  return Classified(
      n, has_chances ? CoupledChances(n, pairs, decisions) : WithOpposite(n, decisions), votes);
}

}  // namespace

void AddLinearModels(Lowerings& lowerings) {
  lowerings.Add(kMlDomain, "LinearClassifier", LinearClassifier);
  lowerings.Add(kMlDomain, "LinearRegressor", LinearRegressor);
  lowerings.Add(kMlDomain, "SVMClassifier", SvmClassifier);
  lowerings.Add(kMlDomain, "SVMRegressor", SvmRegressor);
}

}  // namespace weft::onnx
