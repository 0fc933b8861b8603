// The gathers and scatters in which indices name single elements, or slices along the last axes.
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/formulas.h"
#include "weft/kernels/ref/walk.h"
#include "weft/tensor/ops/check_index.h"
#include "weft/tensor/ops/geometry.h"

namespace weft::tensor::ref {
namespace {

// Where in the data, which is operand 0, the indices of operand 1 point.
class Slices {
 public:
  explicit Slices(const Problem& problem)
      : index_type_(problem.operands[1].dtype), index_count_(problem.operands[1].elements()) {
    const Dims& data = problem.operands[0].dims;
    const OpCode code = problem.op.def->code;
    Dims strides = StridesOf(data, data.size());
    // An index for each slice, and how far a move along each of those axes goes in the data.
    Dims positions = problem.operands[1].dims;
    size_t first = 0;
    size_t depth = 1;
    if (code == OpCode::kGatherElements || code == OpCode::kScatterElements) {
      first = AxisOf(problem.op, data.size());
    } else {
      if (code == OpCode::kGatherNd) first = problem.op.Get<int64_t>("batch_dims");
      depth = positions.back();
      positions.pop_back();
      for (const int64_t extent : std::span(data).subspan(first + depth)) length *= extent;
    }
    for (size_t axis = first; axis < first + depth; ++axis)
      indexed_.push_back({data[axis], std::exchange(strides[axis], 0)});
    if (positions.size() != problem.operands[1].rank()) strides.resize(first);
    strides.resize(positions.size());
    walk_.emplace(positions, std::span(&strides, 1));
  }

  size_t scratch_bytes() const { return ScratchFor({index_count_}); }

  // Gives the place of each slice in turn.
  void ForEach(const StepCall& call, uint64_t* scratch,
               absl::FunctionRef<void(int64_t)> visit) const {
    Load(index_type_, call.data(1), {0, index_count_}, scratch);
    const uint64_t* index = scratch;
    Progress progress(call);
    walk_->ForEachRow(call, INT64_MAX, [&](const Walk::Rows& rows) {
      for (int64_t i = 0; i < rows[0].count; ++i) {
        int64_t place = rows[0].first + (i * rows[0].stride);
        for (const auto [extent, stride] : indexed_)
          place += CheckIndex(*index++, IsSigned(index_type_), extent) * stride;
        visit(place);
        progress.Add(length);
      }
    });
  }

  int64_t length = 1;  // Of a slice.

 private:
  struct Axis {
    int64_t extent;
    int64_t stride;
  };

  DType index_type_;
  int64_t index_count_;
  PerAxis<Axis> indexed_;
  std::optional<Walk> walk_;
};

// Puts one row of updates into one of the result.
using Update = void (*)(DType dtype, const void* updates, Row from, void* result, int64_t to);

void Replace(DType dtype, const void* updates, Row from, void* result, int64_t to) {
  const size_t size = DTypeSize(dtype);
  CopyRow(size, static_cast<const std::byte*>(updates), from,
          static_cast<std::byte*>(result) + (to * size));
}

template <typename Wide, Wide (*kCombine)(Wide, Wide)>
void Combine(DType dtype, const void* updates, Row from, void* result, int64_t to) {
  for (int64_t i = 0; i < from.count; ++i) {
    Wide total = 0;
    Wide update = 0;
    Load(dtype, result, {to + i, 1}, &total);
    Load(dtype, updates, {from.first + i, 1}, &update);
    total = kCombine(total, update);
    Store(&total, dtype, result, {to + i, 1});
  }
}

Update UpdateOf(std::string_view reduction, DType dtype) {
  if (reduction == "none") return Replace;
  return VisitWide(dtype, [&]<typename Wide>(Wide) -> Update {
    if (reduction == "add") return Combine<Wide, Add>;
    if (reduction == "mul") return Combine<Wide, Multiply>;
    if (reduction == "max") return Combine<Wide, Max>;
    return Combine<Wide, Min>;
  });
}

}  // namespace

Step MakeGatherSlices(const Problem& problem) {
  const Slices slices(problem);
  const size_t size = DTypeSize(problem.results[0].dtype);
  const auto run = [=](const StepCall& call) {
    auto* to = call.data<std::byte>(2);
    slices.ForEach(call, call.data<uint64_t>(3), [&](int64_t place) {
      CopyRow(size, call.data<std::byte>(0), {place, slices.length}, to);
      to += slices.length * size;
    });
  };
  return Step::Of(run, slices.scratch_bytes());
}

Step MakeScatter(const Problem& problem) {
  const Slices slices(problem);
  const DType dtype = problem.results[0].dtype;
  const size_t bytes = problem.results[0].bytes();
  const Update update = UpdateOf(problem.op.Get<std::string>("reduction"), dtype);
  const auto run = [=](const StepCall& call) {
    std::memcpy(call.data(3), call.data(0), bytes);
    Row from = {0, slices.length};
    slices.ForEach(call, call.data<uint64_t>(4), [&](int64_t place) {
      update(dtype, call.data(2), from, call.data(3), place);
      from.first += from.count;
    });
  };
  return Step::Of(run, slices.scratch_bytes());
}

}  // namespace weft::tensor::ref
