// Ops that draw random numbers.
#include <bit>
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"

namespace weft::onnx {
namespace {

// Dropout's seed is an integer, and every other is a float.
int64_t Seed(const Node& n) {
  if (!n.Has("seed")) return -1;
  if (n.op_type() == "Dropout") return n.Int("seed") & std::numeric_limits<int64_t>::max();
  return std::bit_cast<uint32_t>(static_cast<float>(n.Float("seed")));
}

Value Draw(const Node& n, OpCode code, Value first, Value second, const Operands& extents) {
  return n.Emit(code, {first, second}, {{"shape", extents}, {"seed", Seed(n)}});
}

// From 0 up to 1.
Value Fractions(const Node& n, DType dtype, const Operands& extents) {
  return Draw(n, kRandomUniform, n.Constant(dtype, 0), n.Constant(dtype, 1), extents);
}

// RandomUniform and RandomNormal, and their forms that take a shape and type from an input.
Values Random(Node& n) {
  const Value like = n.input(0);
  const DType dtype = TypeAttribute(n, "dtype", like ? like.dtype() : kF32);
  const Operands extents = {like ? like.Shape() : n.Constant(kI64, n.Ints("shape"))};
  const auto setting = [&](std::string_view name) { return n.Constant(dtype, n.Float(name)); };
  if (n.op_type().starts_with("RandomUniform"))
    return {Draw(n, kRandomUniform, setting("low"), setting("high"), extents)};
  return {Draw(n, kRandomNormal, setting("mean"), setting("scale"), extents)};
}

Values Bernoulli(Node& n) {
  const Value chance = Widen(n.input(0));
  const Value hits = Fractions(n, chance.dtype(), {chance.Shape()}) < chance;
  return {hits.Cast(TypeAttribute(n, "dtype", n.input(0).dtype()))};
}

// A sample is the number of running totals of the chances that a fraction has reached.
Values Multinomial(Node& n) {
  const Value logits = n.input(0);
  CheckRank(logits, 2, "input");
  const Value totals = n.Emit(kCumsum, {n.Emit(kSoftmax, {logits.Cast(kF64)})}, {{"axis", 1}});
  const Value draws = Fractions(n, kF64, {logits.Extent(0), n.Int("sample_size"), 1});
  const Value reached = Unsqueeze(n, Slice(n, totals, 1, 0, -1), {1}) <= draws;
  return {Reduce(n, kReduceSum, reached.Cast(ElementType(n.Int("dtype"))), {2}, false)};
}

Values Dropout(Node& n) {
  const Value x = n.input(0);
  const Value training = AsScalar(n, n.input(2));
  if (!training || IsKnownToBe(training, 0)) {
    if (!n.Wants(1)) return {x};
    return {x, Fill(n, n.opset() >= 10 ? kBool : x.dtype(), 1, {x.Shape()})};
  }
  const DType working = WorkingType(x.dtype());
  Value ratio = n.input(1) ? AsScalar(n, n.input(1)).Cast(working) : n.Constant(working, 0.5);
  ratio = Where(training, ratio, 0);
  ratio = Check(n, ratio, (ratio >= 0) & (ratio < 1), "'ratio' must be at least 0 and less than 1");
  const Value kept = Fractions(n, working, {x.Shape()}) >= ratio;
  return {Where(kept, x / (1 - ratio).Cast(x.dtype()), 0), kept};
}

}  // namespace

void AddRandom(Lowerings& lowerings) {
  for (const char* op_type :
       {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"})
    lowerings.Add(op_type, Random);
  lowerings.Add("Bernoulli", Bernoulli);
  lowerings.Add("Dropout", Dropout);
  lowerings.Add("Multinomial", Multinomial);
}

}  // namespace weft::onnx
