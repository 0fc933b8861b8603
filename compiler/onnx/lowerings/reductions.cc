// Reductions and running totals.
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"

namespace weft::onnx {
namespace {

// Over the node's axes. With none, that is every axis, or no axis if the node asks for that.
Value Over(const Node& n, OpCode code, Value x, bool keep_dims) {
  const Value axes = UnlessEmpty(n.InputOrAttribute(1, "axes"));
  if (!axes && n.Int("noop_with_empty_axes", 0) != 0) return x;
  return n.Emit(code, {x}, {{"axes", axes}, {"keep_dims", keep_dims}});
}

Value Over(const Node& n, OpCode code, Value x) { return Over(n, code, x, n.Int("keepdims") != 0); }

Values ReduceL1(Node& n) { return {Over(n, kReduceSum, n.Emit(kAbs, {n.input(0)}))}; }

Values ReduceSumSquare(Node& n) { return {Over(n, kReduceSum, n.input(0) * n.input(0))}; }

Values ReduceL2(Node& n) {
  const Value x = Widen(n.input(0));
  return {n.Emit(kSqrt, {Over(n, kReduceSum, x * x)}).Cast(n.input(0).dtype())};
}

Values ReduceLogSum(Node& n) {
  return {n.Emit(kLog, {Over(n, kReduceSum, Widen(n.input(0)))}).Cast(n.input(0).dtype())};
}

// The largest element is taken out first, so that no power overflows.
Values ReduceLogSumExp(Node& n) {
  const Value x = Widen(n.input(0));
  const Value largest = Over(n, kReduceMax, x, true);
  const Value shift = Where(n.Emit(kIsInf, {largest}), 0, largest);
  const Value sum = Over(n, kReduceSum, n.Emit(kExp, {x - shift}));
  return {(n.Emit(kLog, {sum}) + Over(n, kReduceMax, shift)).Cast(n.input(0).dtype())};
}

Values ArgExtreme(Node& n) {
  return {n.Emit(n.op_type() == "ArgMax" ? kArgMax : kArgMin, {n.input(0)},
                 {{"axis", n.Int("axis")},
                  {"keep_dims", n.Int("keepdims")},
                  {"select_last_index", n.Int("select_last_index", 0)}})};
}

Values Cumulative(Node& n) {
  if (!n.input(1)) Refuse("'axis' is missing");
  return {n.Emit(n.op_type() == "CumSum" ? kCumsum : kCumprod, {n.input(0)},
                 {{"axis", AsScalar(n, n.input(1))},
                  {"exclusive", n.Int("exclusive")},
                  {"reverse", n.Int("reverse")}})};
}

}  // namespace

void AddReductions(Lowerings& lowerings) {
  for (const auto& [op_type, code] : {std::pair{"ReduceMax", kReduceMax},
                                      {"ReduceMean", kReduceMean},
                                      {"ReduceMin", kReduceMin},
                                      {"ReduceProd", kReduceProd},
                                      {"ReduceSum", kReduceSum}})
    lowerings.Add(op_type, [code](Node& n) { return Values{Over(n, code, n.input(0))}; });
  lowerings.Add("ArgMax", ArgExtreme);
  lowerings.Add("ArgMin", ArgExtreme);
  lowerings.Add("CumProd", Cumulative);
  lowerings.Add("CumSum", Cumulative);
  lowerings.Add("ReduceL1", ReduceL1);
  lowerings.Add("ReduceL2", ReduceL2);
  lowerings.Add("ReduceLogSum", ReduceLogSum);
  lowerings.Add("ReduceLogSumExp", ReduceLogSumExp);
  lowerings.Add("ReduceSumSquare", ReduceSumSquare);
}

}  // namespace weft::onnx
