// Element-wise ops, reductions and running totals.
#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/formulas.h"
#include "weft/kernels/ref/walk.h"
#include "weft/tensor/ops/geometry.h"

namespace weft::tensor::ref {
namespace {

using enum OpCode;

// How many elements are widened at a time.
constexpr int64_t kBlock = 256;

// Of an element of each operand. An op with `alpha` gets that second. True is 1.
template <typename Wide>
using Formula = Wide (*)(Wide, Wide, Wide);

// A formula that may name its arguments x, y and z.
#define WEFT_FORMULA(expression) \
  [](Wide x, [[maybe_unused]] Wide y, [[maybe_unused]] Wide z) -> Wide { return expression; }

Formula<double> FloatFormula(OpCode code) {
  using Wide = double;
  switch (code) {
    case kAbs:
      return WEFT_FORMULA(std::abs(x));
    case kLeakyRelu:
      return WEFT_FORMULA(x < 0 ? y * x : x);
    case kElu:
      return WEFT_FORMULA(x < 0 ? y * std::expm1(x) : x);
    case kSigmoid:
      return WEFT_FORMULA(std::exp(Min(x, 0.0)) / (1 + std::exp(-std::abs(x))));
    case kTanh:
      return WEFT_FORMULA(std::tanh(x));
    case kExp:
      return WEFT_FORMULA(std::exp(x));
    case kLog:
      return WEFT_FORMULA(std::log(x));
    case kSqrt:
      return WEFT_FORMULA(std::sqrt(x));
    case kRsqrt:
      return WEFT_FORMULA(1 / std::sqrt(x));
    case kReciprocal:
      return WEFT_FORMULA(1 / x);
    case kErf:
      return WEFT_FORMULA(std::erf(x));
    case kFloor:
      return WEFT_FORMULA(std::floor(x));
    case kCeil:
      return WEFT_FORMULA(std::ceil(x));
    case kRound:
      return WEFT_FORMULA(std::nearbyint(x));
    case kSin:
      return WEFT_FORMULA(std::sin(x));
    case kCos:
      return WEFT_FORMULA(std::cos(x));
    case kTan:
      return WEFT_FORMULA(std::tan(x));
    case kAsin:
      return WEFT_FORMULA(std::asin(x));
    case kAcos:
      return WEFT_FORMULA(std::acos(x));
    case kAtan:
      return WEFT_FORMULA(std::atan(x));
    case kSinh:
      return WEFT_FORMULA(std::sinh(x));
    case kCosh:
      return WEFT_FORMULA(std::cosh(x));
    case kAsinh:
      return WEFT_FORMULA(std::asinh(x));
    case kAcosh:
      return WEFT_FORMULA(std::acosh(x));
    case kAtanh:
      return WEFT_FORMULA(std::atanh(x));
    case kIsNan:
      return WEFT_FORMULA(std::isnan(x));
    case kIsInf:
      return WEFT_FORMULA(std::isinf(x));
    default:
      throw StatusError({StatusCode::kInternal, "the op has no formula for floats"});
  }
}

template <typename Wide>
Formula<Wide> IntegerFormula(OpCode code, DType dtype) {
  switch (code) {
    case kAbs:
      return WEFT_FORMULA(IsNegative(x) ? Negate(x) : x);
    case kNot:
      if (dtype == WEFT_DTYPE_I1) return WEFT_FORMULA(x == 0);
      return WEFT_FORMULA(~x);
    case kAnd:
      return WEFT_FORMULA(x & y);
    case kOr:
      return WEFT_FORMULA(x | y);
    case kXor:
      return WEFT_FORMULA(x ^ y);
    case kShiftLeft:
      return WEFT_FORMULA(ShiftLeft(x, y));
    case kShiftRight:
      return WEFT_FORMULA(ShiftRight(x, y));
    default:
      throw StatusError({StatusCode::kInternal, "the op has no formula for integers"});
  }
}

// That of a reduction takes the total so far and an element.
template <typename Wide>
Formula<Wide> FormulaOf(const Op& op, DType dtype) {
  switch (op.def->code) {
    case kCast:
      return WEFT_FORMULA(x);
    case kNeg:
      return WEFT_FORMULA(Negate(x));
    case kSign:
      return WEFT_FORMULA(x > 0 ? 1 : IsNegative(x) ? Wide(-1) : x);
    case kRelu:
      return WEFT_FORMULA(Max<Wide>(x, 0));
    case kAdd:
    case kReduceSum:
    case kReduceMean:
    case kCumsum:
      return WEFT_FORMULA(Add(x, y));
    case kSub:
      return WEFT_FORMULA(Subtract(x, y));
    case kMul:
    case kReduceProd:
    case kCumprod:
      return WEFT_FORMULA(Multiply(x, y));
    case kDiv:
      return WEFT_FORMULA(Divide(x, y));
    case kRem:
      if (op.Get<bool>("fmod")) return WEFT_FORMULA(Remainder(x, y));
      return WEFT_FORMULA(Modulo(x, y));
    case kPow:
      return WEFT_FORMULA(Power(x, y));
    case kMax:
    case kReduceMax:
      return WEFT_FORMULA(Max(x, y));
    case kMin:
    case kReduceMin:
      return WEFT_FORMULA(Min(x, y));
    case kEqual:
      return WEFT_FORMULA(x == y);
    case kLess:
      return WEFT_FORMULA(x < y);
    case kLessEqual:
      return WEFT_FORMULA(x <= y);
    case kGreater:
      return WEFT_FORMULA(x > y);
    case kGreaterEqual:
      return WEFT_FORMULA(x >= y);
    case kClip:
      return WEFT_FORMULA(Min(Max(x, y), z));
    default:
      if constexpr (std::is_integral_v<Wide>)
        return IntegerFormula<Wide>(op.def->code, dtype);
      else
        return FloatFormula(op.def->code);
  }
}

#undef WEFT_FORMULA

}  // namespace

Step MakeElementwise(const Problem& problem) {
  const Op& op = problem.op;
  const DType from = problem.operands[0].dtype;
  const DType to = problem.results[0].dtype;
  const size_t arity = problem.operands.size();
  const bool has_alpha = op.def->code == kLeakyRelu || op.def->code == kElu;
  return VisitWide(from, [&]<typename Wide>(Wide) {
    const Formula<Wide> formula = FormulaOf<Wide>(op, from);
    const auto alpha = static_cast<Wide>(has_alpha ? op.Get<double>("alpha") : 0);
    return Step::Of([=, walk = Walk::Broadcasting(problem, arity)](const StepCall& call) {
      walk.ForEachRow(call, kBlock, [&](const Walk::Rows& rows) {
        std::array<std::array<Wide, kBlock>, 3> blocks;
        for (size_t i = 0; i < arity; ++i) Load(from, call.data(i), rows[i + 1], blocks[i].data());
        auto& [x, y, z] = blocks;
        for (int64_t i = 0; i < rows[0].count; ++i)
          x[i] = formula(x[i], arity > 1 ? y[i] : alpha, arity > 2 ? z[i] : 0);
        Store(x.data(), to, call.data(arity), rows[0]);
      });
    });
  });
}

Step MakeReduce(const Problem& problem) {
  const OpCode code = problem.op.def->code;
  const TensorType& input = problem.operands[0];
  const DType dtype = input.dtype;
  const AxisSet reduced = ReducedAxes(problem.op, input.rank());
  Dims kept = input.dims;
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    if (reduced[axis]) kept[axis] = 1;
  }
  const Walk walk(input.dims,
                  std::array{StridesOf(input.dims, input.rank()), StridesOf(kept, input.rank())});
  const int64_t count = problem.results[0].elements();
  const int64_t terms = input.elements() / count;

  return VisitWide(dtype, [&]<typename Wide>(Wide) {
    const Formula<Wide> formula = FormulaOf<Wide>(problem.op, dtype);
    Wide start = code == kReduceProd ? 1 : 0;
    if (code == kReduceMax) start = Lowest<Wide>(dtype);
    if (code == kReduceMin) start = Highest<Wide>(dtype);
    const auto run = [=](const StepCall& call) {
      Wide* totals = call.data<Wide>(2);
      std::fill_n(totals, count, start);
      walk.ForEachRow(call, kBlock, [&](const Walk::Rows& rows) {
        std::array<Wide, kBlock> block;
        Load(dtype, call.data(0), rows[0], block.data());
        for (int64_t i = 0; i < rows[0].count; ++i) {
          Wide& total = totals[rows[1].first + (i * rows[1].stride)];
          total = formula(total, block[i], 0);
        }
      });
      if (code == kReduceMean) {
        for (Wide& total : std::span(totals, count)) total = Divide<Wide>(total, terms);
      }
      Store(totals, dtype, call.data(1), {0, count});
    };
    return Step::Of(run, ScratchFor({count}));
  });
}

Step MakeCumulative(const Problem& problem) {
  const Op& op = problem.op;
  const Split lanes = LanesOf(problem);
  const DType dtype = problem.operands[0].dtype;
  const bool is_exclusive = op.Get<bool>("exclusive");
  const bool is_reversed = op.Get<bool>("reverse");
  return VisitWide(dtype, [&]<typename Wide>(Wide) {
    const Formula<Wide> formula = FormulaOf<Wide>(op, dtype);
    const Wide start = op.def->code == kCumprod ? 1 : 0;
    const auto run = [=](const StepCall& call) {
      const std::span lane(call.data<Wide>(2), lanes.extent);
      ForEachLane(call, lanes, lanes.extent, [&](Row row, Row /*to*/) {
        if (is_reversed) row = {row.first + ((row.count - 1) * row.stride), row.count, -row.stride};
        Load(dtype, call.data(0), row, lane.data());
        Wide total = start;
        for (Wide& value : lane) {
          const Wide before = std::exchange(total, formula(total, value, 0));
          value = is_exclusive ? before : total;
        }
        Store(lane.data(), dtype, call.data(1), row);
      });
    };
    return Step::Of(run, ScratchFor({lanes.extent}));
  });
}

}  // namespace weft::tensor::ref
