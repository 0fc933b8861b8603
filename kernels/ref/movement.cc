// Ops that only move elements, and so see them as bytes.
#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/walk.h"
#include "weft/tensor/ops/check_index.h"
#include "weft/tensor/ops/geometry.h"

namespace weft::tensor::ref {
namespace {

// How many elements are copied between looks for cancellation.
constexpr int64_t kLongestRow = 1 << 20;

// Fills the result from the first operand, starting at `first` and moving by `strides`.
Step StridedCopy(const Problem& problem, int64_t first, const Dims& strides) {
  const size_t size = DTypeSize(problem.results[0].dtype);
  const size_t result = problem.operands.size();
  const Walk walk(problem.results[0].dims, std::span(&strides, 1));
  return Step::Of([=](const StepCall& call) {
    const std::byte* from = call.data<std::byte>(0) + (first * size);
    auto* to = call.data<std::byte>(result);
    walk.ForEachRow(call, kLongestRow, [&](const Walk::Rows& rows) {
      CopyRow(size, from, rows[0], to);
      to += rows[0].count * size;
    });
  });
}

Dims OwnStrides(const TensorType& type) { return StridesOf(type.dims, type.rank()); }

// What pads one axis of a result by repeating slabs, once every later axis is complete.
struct Margins {
  enum Mode : uint8_t { kEdge, kWrap, kReflect };

  // Which slab goes `distance` beyond the edge. It is also counted outwards from the edge, and is
  // one that is filled before.
  int64_t SourceOf(int64_t distance) const {
    if (mode == kEdge || axis.kept == 1) return 0;
    if (mode == kWrap) return distance - axis.kept;
    return distance < axis.kept ? -distance : distance - (2 * (axis.kept - 1));
  }

  void Fill(const StepCall& call, size_t size, std::byte* result) const {
    const auto bytes = static_cast<int64_t>(slab * size);
    outer.ForEachRow(call, 1, [&](const Walk::Rows& rows) {
      std::byte* low = result + ((first + rows[0].first) * size);
      std::byte* high = low + ((axis.kept - 1) * bytes);
      for (int64_t distance = 1; distance <= axis.before; ++distance)
        std::memcpy(low - (distance * bytes), low - (SourceOf(distance) * bytes), bytes);
      for (int64_t distance = 1; distance <= axis.after; ++distance)
        std::memcpy(high + (distance * bytes), high + (SourceOf(distance) * bytes), bytes);
    });
  }

  Mode mode;
  PadAxis axis;
  Walk outer;     // Over what is kept of the earlier axes.
  int64_t first;  // Where the first kept slab is.
  int64_t slab;
};

}  // namespace

Step MakeBroadcast(const Problem& problem) {
  return StridedCopy(problem, 0, StridesOf(problem.operands[0].dims, problem.results[0].rank()));
}

Step MakeTranspose(const Problem& problem) {
  const Dims own = OwnStrides(problem.operands[0]);
  Dims strides = Permutation(problem.op, own.size());
  for (int64_t& axis : strides) axis = own[axis];
  return StridedCopy(problem, 0, strides);
}

Step MakeSlice(const Problem& problem) {
  const PerAxis<SliceAxis> axes = SliceAxes(problem.op, problem.operands[0]);
  Dims strides = OwnStrides(problem.operands[0]);
  int64_t first = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    first += axes[i].start * strides[i];
    strides[i] *= axes[i].step;
  }
  return StridedCopy(problem, first, strides);
}

Step MakeConcat(const Problem& problem) {
  const size_t axis = AxisOf(problem.op, problem.results[0].rank());
  const Split split(problem.results[0].dims, axis);
  const size_t slab = split.inner * DTypeSize(problem.results[0].dtype);
  std::vector<size_t> widths;
  for (const TensorType& operand : problem.operands) widths.push_back(operand.dims[axis] * slab);
  return Step::Of([=](const StepCall& call) {
    Progress progress(call);
    auto* to = call.data<std::byte>(widths.size());
    for (size_t i = 0; i < widths.size(); to += widths[i++]) {
      const size_t width = widths[i];
      for (int64_t outer = 0; width != 0 && outer < split.outer; ++outer) {
        std::memcpy(to + (outer * split.extent * slab), call.data<std::byte>(i) + (outer * width),
                    width);
        progress.Add(width);
      }
    }
  });
}

Step MakeGather(const Problem& problem) {
  const TensorType& input = problem.operands[0];
  const Split split(input.dims, AxisOf(problem.op, input.rank()));
  const size_t size = DTypeSize(input.dtype);
  const DType index_type = problem.operands[1].dtype;
  const int64_t count = problem.operands[1].elements();
  const auto run = [=](const StepCall& call) {
    const std::span positions(call.data<int64_t>(3), count);
    Load(index_type, call.data(1), {0, count}, positions.data());
    for (int64_t& position : positions)
      position = CheckIndex(position, IsSigned(index_type), split.extent);
    Progress progress(call);
    auto* to = call.data<std::byte>(2);
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      for (const int64_t position : positions) {
        CopyRow(size, call.data<std::byte>(0),
                {((outer * split.extent) + position) * split.inner, split.inner}, to);
        to += split.inner * size;
        progress.Add(split.inner);
      }
    }
  };
  return Step::Of(run, ScratchFor({count}));
}

Step MakePad(const Problem& problem) {
  const PerAxis<PadAxis> axes = PadAxes(problem.op, problem.operands[0]);
  const TensorType& result = problem.results[0];
  const std::array strides = {OwnStrides(problem.operands[0]), OwnStrides(result)};
  const auto& mode = problem.op.Get<std::string>("mode");
  const bool is_constant = mode == "constant";
  const auto repeat = mode == "edge"   ? Margins::kEdge
                      : mode == "wrap" ? Margins::kWrap
                                       : Margins::kReflect;

  Dims kept;
  int64_t first_from = 0;
  int64_t first_to = 0;
  std::vector<Margins> margins;  // The last axis first.
  for (size_t i = 0; i < axes.size(); ++i) {
    first_from += axes[i].kept == 0 ? 0 : axes[i].first_kept * strides[0][i];
    first_to += axes[i].kept == 0 ? 0 : axes[i].before * strides[1][i];
    if (!is_constant && axes[i].kept != result.dims[i]) {
      margins.insert(margins.begin(), {repeat, axes[i], Walk(kept, std::span(&strides[1], 1)),
                                       first_to, strides[1][i]});
    }
    kept.push_back(axes[i].kept);
  }
  const Walk walk(kept, strides);
  const size_t size = DTypeSize(result.dtype);
  const size_t arity = problem.operands.size();
  const int64_t count = result.elements();

  return Step::Of([=](const StepCall& call) {
    auto* to = call.data<std::byte>(arity);
    if (is_constant && arity == 1) std::memset(to, 0, count * size);
    if (is_constant && arity == 2) CopyRow(size, call.data<std::byte>(1), {0, count, 0}, to);
    walk.ForEachRow(call, kLongestRow, [&](const Walk::Rows& rows) {
      const Row& source = rows[0];
      const Row& target = rows[1];
      // The result's row has gaps if the axes after it are padded from an extent of 1.
      const int64_t run = target.stride == 1 ? target.count : 1;
      for (int64_t i = 0; i < target.count; i += run) {
        CopyRow(size, call.data<std::byte>(0),
                {first_from + source.first + (i * source.stride), run, source.stride},
                to + ((first_to + target.first + (i * target.stride)) * size));
      }
    });
    for (const Margins& margin : margins) margin.Fill(call, size, to);
  });
}

Step MakeWhere(const Problem& problem) {
  const size_t size = DTypeSize(problem.results[0].dtype);
  return Step::Of([size, walk = Walk::Broadcasting(problem, 3)](const StepCall& call) {
    walk.ForEachRow(call, kLongestRow, [&](const Walk::Rows& rows) {
      const uint8_t* conditions = call.data<uint8_t>(0) + rows[1].first;
      std::byte* to = call.data<std::byte>(3) + (rows[0].first * size);
      for (int64_t i = 0; i < rows[0].count; ++i) {
        const size_t chosen = conditions[i * rows[1].stride] != 0 ? 1 : 2;
        const Row& row = rows[chosen + 1];
        CopyRow(size, call.data<std::byte>(chosen), {row.first + (i * row.stride), 1},
                to + (i * size));
      }
    });
  });
}

}  // namespace weft::tensor::ref
