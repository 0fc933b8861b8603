#include "weft/kernels/ref/walk.h"

#include <algorithm>

#include "weft/tensor/ops/geometry.h"

namespace weft::tensor::ref {

Dims StridesOf(std::span<const int64_t> dims, size_t rank) {
  Dims strides(rank, 0);
  int64_t stride = 1;
  for (size_t axis = dims.size(); axis-- != 0; stride *= dims[axis])
    strides[--rank] = dims[axis] == 1 ? 0 : stride;
  return strides;
}

Split::Split(std::span<const int64_t> dims, size_t axis) : extent(dims[axis]) {
  for (const int64_t before : dims.first(axis)) outer *= before;
  for (const int64_t after : dims.subspan(axis + 1)) inner *= after;
}

Split LanesOf(const Problem& problem) {
  const TensorType& input = problem.operands[0];
  return {input.dims, AxisOf(problem.op, input.rank())};
}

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

Walk::Walk(std::span<const int64_t> extents, std::span<const Dims> strides) {
  if (std::ranges::count(extents, 0) != 0) return;
  for (size_t index = extents.size(); index-- != 0;) {
    if (extents[index] == 1) continue;
    Axis axis = {extents[index], {}};
    bool continues_last = !axes_.empty();
    for (size_t tensor = 0; tensor < strides.size(); ++tensor) {
      axis.strides[tensor] = strides[tensor][index];
      continues_last = continues_last &&
                       axis.strides[tensor] == axes_.back().strides[tensor] * axes_.back().extent;
    }
    if (continues_last) {
      axes_.back().extent *= axis.extent;
    } else {
      axes_.push_back(axis);
    }
  }
  if (axes_.empty()) axes_.push_back({1, {}});
}

Walk Walk::Broadcasting(const Problem& problem, size_t count) {
  const Dims& dims = problem.results[0].dims;
  std::array<Dims, kMostTensors> strides = {StridesOf(dims, dims.size())};
  for (size_t i = 0; i < count; ++i)
    strides[i + 1] = StridesOf(problem.operands[i].dims, dims.size());
  return {dims, std::span(strides).first(count + 1)};
}

void Walk::ForEachRow(const StepCall& call, int64_t longest,
                      absl::FunctionRef<void(const Rows&)> visit) const {
  if (axes_.empty()) return;
  Progress progress(call);
  std::array<int64_t, WEFT_MAX_RANK> index = {};
  Rows rows;
  for (size_t tensor = 0; tensor < kMostTensors; ++tensor)
    rows[tensor] = {0, 0, axes_[0].strides[tensor]};
  const auto move = [&](size_t axis, int64_t by) {
    index[axis] += by;
    for (size_t tensor = 0; tensor < kMostTensors; ++tensor)
      rows[tensor].first += by * axes_[axis].strides[tensor];
  };
  while (true) {
    const int64_t count = std::min(longest, axes_[0].extent - index[0]);
    for (Row& row : rows) row.count = count;
    visit(rows);
    progress.Add(count);
    move(0, count);
    for (size_t axis = 0; index[axis] == axes_[axis].extent; move(++axis, 1)) {
      if (axis + 1 == axes_.size()) return;
      move(axis, -index[axis]);
    }
  }
}

}  // namespace weft::tensor::ref
