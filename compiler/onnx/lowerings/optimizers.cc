// One step of each optimizer of the domain ai.onnx.preview.training.
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"

namespace weft::onnx {
namespace {

// What the update of one tensor starts from.
struct Step {
  Value rate;
  Value count;  // Of the steps before.
  Value weights;
  Value gradient;  // With that of the norm's penalty.
  Values totals;
};

// Gives the new weights, and then the new totals.
using Update = Values (*)(const Node& n, const Step& step);

Values Adagrad(const Node& n, const Step& step) {
  const Value rate = step.rate / (step.count * n.Float("decay_factor") + 1);
  const Value squares = step.totals[0] + step.gradient * step.gradient;
  const Value divisor = n.Emit(kSqrt, {squares}) + n.Float("epsilon");
  return {step.weights - rate * step.gradient / divisor, squares};
}

Values Adam(const Node& n, const Step& step) {
  const double alpha = n.Float("alpha");
  const double beta = n.Float("beta");
  const Value mean = step.totals[0] * alpha + step.gradient * (1 - alpha);
  const Value squares = step.totals[1] * beta + step.gradient * step.gradient * (1 - beta);
  const Value correction = n.Emit(kSqrt, {1 - n.Emit(kPow, {beta, step.count})}) /
                           (1 - n.Emit(kPow, {alpha, step.count}));
  const Value rate = step.rate * Where(step.count > 0, correction, 1);
  const Value weights =
      step.weights - rate * mean / (n.Emit(kSqrt, {squares}) + n.Float("epsilon"));
  return {weights * (1 - n.Float("norm_coefficient_post")), mean, squares};
}

Values Momentum(const Node& n, const Step& step) {
  const double alpha = n.Float("alpha");
  const Value velocity = step.totals[0] * alpha +
                         Where(step.count > 0, step.gradient * n.Float("beta"), step.gradient);
  const bool looks_ahead = Choice(n, "mode", {"standard", "nesterov"}) == "nesterov";
  return {step.weights - step.rate * (looks_ahead ? step.gradient + velocity * alpha : velocity),
          velocity};
}

// After the rate and the count, the inputs are all the weights, all the gradients, and then all of
// each total in turn. The outputs are in the same order, without the gradients.
Values Optimize(const Node& n, Update update, size_t totals) {
  const size_t given = n.inputs().size();
  if (given < 2 || (given - 2) % (2 + totals) != 0) Refuse("the inputs do not form whole groups");
  const size_t tensors = (given - 2) / (2 + totals);
  Values outputs(tensors * (1 + totals));
  for (size_t i = 0; i < tensors; ++i) {
    const auto input = [&](size_t group) { return n.input(2 + (group * tensors) + i); };
    const Value weights = input(0);
    Step step = {.rate = AsScalar(n, n.input(0)).Cast(weights.dtype()),
                 .count = AsScalar(n, n.input(1)).Cast(weights.dtype()),
                 .weights = weights,
                 .gradient = weights * n.Float("norm_coefficient") + input(1)};
    for (size_t total = 0; total < totals; ++total) step.totals.push_back(input(2 + total));
    const Values results = update(n, step);
    for (size_t group = 0; group < results.size(); ++group)
      outputs[(group * tensors) + i] = results[group];
  }
  return outputs;
}

}  // namespace

void AddOptimizers(Lowerings& lowerings) {
  constexpr std::string_view kDomain = "ai.onnx.preview.training";
  lowerings.Add(kDomain, "Adagrad", [](Node& n) { return Optimize(n, Adagrad, 1); });
  lowerings.Add(kDomain, "Adam", [](Node& n) { return Optimize(n, Adam, 2); });
  lowerings.Add(kDomain, "Momentum", [](Node& n) { return Optimize(n, Momentum, 1); });
}

}  // namespace weft::onnx
