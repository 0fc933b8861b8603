// Ops that work on each lane of a tensor: the elements along one axis.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/formulas.h"
#include "weft/kernels/ref/walk.h"
#include "weft/tensor/ops/geometry.h"

namespace weft::tensor::ref {
namespace {

Split LanesOf(const Problem& problem) {
  const TensorType& input = problem.operands[0];
  return {input.dims, AxisOf(problem.op, input.rank())};
}

// Gives each lane of the operand, and the matching one of a result whose lanes have `length`.
void ForEachLane(const StepCall& call, const Split& lanes, int64_t length,
                 absl::FunctionRef<void(Row from, Row to)> visit) {
  Progress progress(call);
  for (int64_t outer = 0; outer < lanes.outer; ++outer) {
    for (int64_t inner = 0; inner < lanes.inner; ++inner) {
      visit({(outer * lanes.extent * lanes.inner) + inner, lanes.extent, lanes.inner},
            {(outer * length * lanes.inner) + inner, length, lanes.inner});
      progress.Add(lanes.extent);
    }
  }
}

// Turns elements of any type into unsigned scores, of which the highest is the best.
struct Scorer {
  void Score(const void* tensor, Row row, uint64_t* scores) const {
    constexpr uint64_t kSign = uint64_t{1} << 63;
    const uint64_t flip = prefers_large ? 0 : ~uint64_t{0};
    if (!IsFloat(dtype)) {
      Load(dtype, tensor, row, scores);
      for (uint64_t& score : std::span(scores, row.count))
        score ^= (IsSigned(dtype) ? kSign : 0) ^ flip;
      return;
    }
    for (int64_t i = 0; i < row.count; ++i) {
      double value = 0;
      Load(dtype, tensor, {row.first + (i * row.stride), 1}, &value);
      const auto magnitude = std::bit_cast<uint64_t>(std::abs(value));
      scores[i] = (value < 0 ? kSign - magnitude : kSign + magnitude) ^ flip;
      if (std::isnan(value)) scores[i] = prefers_nan ? ~uint64_t{0} : 0;
    }
  }

  DType dtype;
  bool prefers_large;
  bool prefers_nan;
};

}  // namespace

Step MakeSoftmax(const Problem& problem) {
  const Split lanes = LanesOf(problem);
  const DType dtype = problem.operands[0].dtype;
  const bool is_log = problem.op.def->code == OpCode::kLogSoftmax;
  const auto run = [=](const StepCall& call) {
    const std::span lane(call.data<double>(2), lanes.extent);
    ForEachLane(call, lanes, lanes.extent, [&](Row from, Row to) {
      Load(dtype, call.data(0), from, lane.data());
      const double peak = std::accumulate(lane.begin(), lane.end(), lane[0], Max<double>);
      double sum = 0;
      for (double& value : lane) {
        const double power = std::exp(value - peak);
        sum += power;
        value = is_log ? value - peak : power;
      }
      const double log_sum = std::log(sum);
      for (double& value : lane) value = is_log ? value - log_sum : value / sum;
      Store(lane.data(), dtype, call.data(1), to);
    });
  };
  return Step::Of(run, ScratchFor({lanes.extent}));
}

Step MakeArgExtreme(const Problem& problem) {
  const Split lanes = LanesOf(problem);
  const Scorer scorer = {problem.operands[0].dtype, problem.op.def->code == OpCode::kArgMax, true};
  const bool prefers_last = problem.op.Get<bool>("select_last_index");
  const auto run = [=](const StepCall& call) {
    auto* scores = call.data<uint64_t>(2);
    ForEachLane(call, lanes, 1, [&](Row from, Row to) {
      scorer.Score(call.data(0), from, scores);
      int64_t best = 0;
      for (int64_t i = 1; i < from.count; ++i) {
        if (scores[i] > scores[best] || (prefers_last && scores[i] == scores[best])) best = i;
      }
      call.data<int64_t>(1)[to.first] = best;
    });
  };
  return Step::Of(run, ScratchFor({lanes.extent}));
}

Step MakeTopK(const Problem& problem) {
  const Split lanes = LanesOf(problem);
  const bool largest = problem.op.Get<bool>("largest");
  const Scorer scorer = {problem.operands[0].dtype, largest, largest};
  const size_t size = DTypeSize(scorer.dtype);
  const int64_t k = problem.op.Get<int64_t>("k");
  const auto run = [=](const StepCall& call) {
    auto* scores = call.data<uint64_t>(3);
    int64_t* order = call.data<int64_t>(3) + lanes.extent;
    ForEachLane(call, lanes, k, [&](Row from, Row to) {
      scorer.Score(call.data(0), from, scores);
      std::iota(order, order + from.count, int64_t{0});
      std::partial_sort(order, order + k, order + from.count, [&](int64_t a, int64_t b) {
        return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
      });
      for (int64_t i = 0; i < k; ++i) {
        const int64_t place = to.first + (i * to.stride);
        CopyRow(size, call.data<std::byte>(0), {from.first + (order[i] * from.stride), 1},
                call.data<std::byte>(1) + (place * size));
        call.data<int64_t>(2)[place] = order[i];
      }
    });
  };
  return Step::Of(run, ScratchFor({lanes.extent, lanes.extent}));
}

}  // namespace weft::tensor::ref
