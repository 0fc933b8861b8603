// Ops that work on each lane of a tensor: the elements along one axis.
#include <algorithm>
#include <bit>
#include <cmath>
#include <compare>
#include <numeric>
#include <span>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/formulas.h"
#include "weft/kernels/ref/walk.h"

namespace weft::tensor::ref {
namespace {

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
      const double value = LoadFloat(dtype, tensor, row.first + (i * row.stride));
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

Step MakeUnique(const Problem& problem) {
  const Split lanes = LanesOf(problem);
  const Scorer scorer = {problem.operands[0].dtype, true, true};
  const bool is_sorted = problem.op.Get<bool>("sorted");
  const int64_t size = problem.operands[0].elements();
  const auto run = [=](const StepCall& call) {
    const std::span firsts(call.data<int64_t>(1), lanes.extent);
    const std::span inverse(call.data<int64_t>(2), lanes.extent);
    const std::span counts(call.data<int64_t>(3), lanes.extent);
    const std::span order(call.data<int64_t>(5), lanes.extent);
    uint64_t* scores = call.data<uint64_t>(5) + lanes.extent;
    scorer.Score(call.data(0), {0, size}, scores);
    Progress progress(call);
    const auto compare = [&](int64_t a, int64_t b) {
      progress.Add(lanes.inner);
      for (int64_t outer = 0; size != 0 && outer < lanes.outer; ++outer) {
        const uint64_t* left = scores + (((outer * lanes.extent) + a) * lanes.inner);
        const uint64_t* right = scores + (((outer * lanes.extent) + b) * lanes.inner);
        const auto found = std::lexicographical_compare_three_way(left, left + lanes.inner, right,
                                                                  right + lanes.inner);
        if (found != 0) return found;
      }
      return std::strong_ordering::equal;
    };
    std::iota(order.begin(), order.end(), int64_t{0});
    std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return compare(a, b) < 0; });

    // For now, `inverse` gives the first slice that equals each.
    std::ranges::fill(firsts, 0);
    int64_t count = 0;
    for (const int64_t slice : order) {
      if (count == 0 || compare(firsts[count - 1], slice) != 0) firsts[count++] = slice;
      inverse[slice] = firsts[count - 1];
    }
    if (!is_sorted) std::ranges::sort(firsts.first(count));
    const std::span position_of_first = order;
    for (int64_t i = 0; i < count; ++i) position_of_first[firsts[i]] = i;
    std::ranges::fill(counts, 0);
    for (int64_t& entry : inverse) {
      entry = position_of_first[entry];
      ++counts[entry];
    }
    *call.data<int64_t>(4) = count;
  };
  return Step::Of(run, ScratchFor({lanes.extent, size}));
}

}  // namespace weft::tensor::ref
