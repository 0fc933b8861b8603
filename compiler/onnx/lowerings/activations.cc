// Activations, and the softmax family.
#include "weft/compiler/onnx/lowerings/activations.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"

namespace weft::onnx {
namespace {

template <OpCode kCode>
Value Plain(const Node& n, Value x, double /*alpha*/, double /*beta*/) {
  return n.Emit(kCode, {x});
}

template <OpCode kCode>
Value WithAlpha(const Node& n, Value x, double alpha, double /*beta*/) {
  return n.Emit(kCode, {x}, {{"alpha", alpha}});
}

Value Affine(const Node& /*n*/, Value x, double alpha, double beta) { return x * alpha + beta; }

Value HardSigmoid(const Node& n, Value x, double alpha, double beta) {
  return n.Emit(kClip, {Affine(n, x, alpha, beta), 0, 1});
}

Value ScaledTanh(const Node& n, Value x, double alpha, double beta) {
  return n.Emit(kTanh, {x * beta}) * alpha;
}

// The exponent is never positive, so a large input does not overflow.
Value Softplus(const Node& n, Value x, double /*alpha*/, double /*beta*/) {
  const Value wide = Widen(x);
  const Value tail = n.Emit(kLog, {n.Emit(kExp, {-n.Emit(kAbs, {wide})}) + 1});
  return (n.Emit(kRelu, {wide}) + tail).Cast(x.dtype());
}

Value Softsign(const Node& n, Value x, double /*alpha*/, double /*beta*/) {
  return x / (n.Emit(kAbs, {x}) + 1);
}

Value ThresholdedRelu(const Node& /*n*/, Value x, double alpha, double /*beta*/) {
  return Where(x > alpha, x, 0);
}

constexpr Activation kActivations[] = {
    {"Affine", Affine, 1, 0},
    {"Elu", WithAlpha<kElu>, 1},
    {"HardSigmoid", HardSigmoid, 0.2, 0.5},
    {"LeakyRelu", WithAlpha<kLeakyRelu>, 0.01},
    {"Relu", Plain<kRelu>},
    {"ScaledTanh", ScaledTanh, 1, 1},
    {"Sigmoid", Plain<kSigmoid>},
    {"Softplus", Softplus},
    {"Softsign", Softsign},
    {"Tanh", Plain<kTanh>},
    {"ThresholdedRelu", ThresholdedRelu, 1},
};

Values ActivationOp(Node& n) {
  Activation activation = ActivationNamed(n.op_type());
  if (activation.alpha) activation.alpha = n.Float("alpha");
  if (activation.beta) activation.beta = n.Float("beta");
  return {activation(n, n.input(0))};
}

Values Selu(Node& n) {
  return {n.Emit(kElu, {n.input(0)}, {{"alpha", n.Float("alpha")}}) * n.Float("gamma")};
}

Values PRelu(Node& n) {
  const Value x = n.input(0);
  return {Where(x < 0, x * n.input(1), x)};
}

Values Shrink(Node& n) {
  const Value x = Widen(n.input(0));
  const double limit = n.Float("lambd");
  const double bias = n.Float("bias");
  return {Where(x < -limit, x + bias, Where(x > limit, x - bias, 0)).Cast(n.input(0).dtype())};
}

Value AlongAxis(const Node& n, Value x, int64_t axis) {
  if (n.op_type() != "Hardmax")
    return n.Emit(n.op_type() == "Softmax" ? kSoftmax : kLogSoftmax, {x}, {{"axis", axis}});
  const Value first_largest = n.Emit(kArgMax, {x}, {{"axis", axis}});
  return Equal(first_largest, Along(n, Iota(n, x.Extent(axis)), axis, x.rank())).Cast(x.dtype());
}

// Before opset 13, the axes from `axis` on count as one.
Values SoftmaxFamily(Node& n) {
  const Value x = n.input(0);
  const int64_t axis = x.Axis(n.Int("axis"));
  if (n.opset() >= 13 || axis == x.rank() - 1) return {AlongAxis(n, x, axis)};
  const Value rows = n.Emit(kFlatten, {x}, {{"axis", axis}});
  return {Reshape(n, AlongAxis(n, rows, 1), Extents(x, 0, x.rank()))};
}

}  // namespace

Activation ActivationNamed(std::string_view name) {
  for (const Activation& activation : kActivations) {
    if (absl::EqualsIgnoreCase(activation.name, name)) return activation;
  }
  Refuse(absl::StrCat("there is no activation \"", name, "\""));
}

void AddActivations(Lowerings& lowerings) {
  for (const char* op_type : {"Elu", "HardSigmoid", "LeakyRelu", "Relu", "Sigmoid", "Softplus",
                              "Softsign", "Tanh", "ThresholdedRelu"})
    lowerings.Add(op_type, ActivationOp);
  for (const char* op_type : {"Hardmax", "LogSoftmax", "Softmax"})
    lowerings.Add(op_type, SoftmaxFamily);
  lowerings.Add("PRelu", PRelu);
  lowerings.Add("Selu", Selu);
  lowerings.Add("Shrink", Shrink);
}

}  // namespace weft::onnx
