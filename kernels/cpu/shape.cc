// The ts.* kernels.
#include "weft/shape.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/kernels/cpu/families.h"
#include "weft/kernels/print.h"

namespace weft {

struct PartialShape {
  static constexpr int64_t kUnknown = -1;
  std::optional<std::vector<int64_t>> extents;  // Empty if the rank is unknown.
};

template <size_t kRank>
struct FixedRankShape {
  Shape shape;
};

}  // namespace weft

WEFT_DECLARE_TYPE(weft::PartialShape, "!ts.partial_shape");
WEFT_DECLARE_TYPE(weft::FixedRankShape<1>, "!ts.fixed_rank_shape.1");
WEFT_DECLARE_TYPE(weft::FixedRankShape<2>, "!ts.fixed_rank_shape.2");
WEFT_DECLARE_TYPE(weft::FixedRankShape<3>, "!ts.fixed_rank_shape.3");

namespace weft {
namespace {

Shape BuildShape(ArrayAttribute<int64_t> extents) { return Shape(extents); }

bool EqualShape(const Shape& a, const Shape& b) { return a == b; }

Result<int64_t> GetDimension(const Shape& shape, int32_t index) {
  if (index >= 0 && std::cmp_less(index, shape.rank())) return shape.extents()[index];
  return Status(StatusCode::kOutOfRange,
                "the shape " + shape.ToString() + " has no dimension " + std::to_string(index));
}

Result<int64_t> GetNumElements(const Shape& shape) { return shape.ElementCount(); }

Chain PrintShape(const Shape& shape) {
  PrintLine({"shape = ", shape.ToString()});
  return {};
}

Result<PartialShape> BuildPartialShape(ArrayAttribute<int64_t> extents) {
  if (std::ranges::any_of(extents,
                          [](int64_t extent) { return extent < PartialShape::kUnknown; })) {
    return Status(StatusCode::kInvalidArgument,
                  "the partial shape " + FormatList(extents) + " has an extent below -1");
  }
  return PartialShape{std::vector(extents.begin(), extents.end())};
}

PartialShape BuildUnrankedPartialShape() { return {}; }

PartialShape ToPartialShape(const Shape& shape) {
  return {std::vector(shape.extents().begin(), shape.extents().end())};
}

Result<Shape> ToShape(const PartialShape& partial) {
  if (!partial.extents) return Status(StatusCode::kInternal, "Unknown rank");
  std::vector<int64_t> unknown;
  for (int64_t i = 0; i < std::ssize(*partial.extents); ++i) {
    if ((*partial.extents)[i] == PartialShape::kUnknown) unknown.push_back(i);
  }
  if (unknown.empty()) return Shape(*partial.extents);
  return Status(StatusCode::kInternal,
                "Unknown dimensions at following indices = " + FormatList(unknown));
}

Chain PrintPartialShape(const PartialShape& partial) {
  PrintLine(
      {"partial_tensor_shape = ", partial.extents ? FormatList(*partial.extents) : "Unknown rank"});
  return {};
}

template <size_t kRank>
Result<FixedRankShape<kRank>> AsFixedRank(const Shape& shape) {
  WEFT_RETURN_IF_ERROR(CheckRank(shape, kRank));
  return FixedRankShape<kRank>{shape};
}

template <size_t kRank>
Chain PrintFixedRank(const FixedRankShape<kRank>& fixed) {
  PrintLine({"fixed_rank_shape = ", fixed.shape.ToString()});
  return {};
}

template <size_t kRank>
void AddFixedRank(KernelAdder& kernels) {
  const std::string rank = std::to_string(kRank);
  kernels.Add({"ts.as_fixed_rank_shape.", rank}, kKernel<&AsFixedRank<kRank>>, WEFT_TRAIT_PURE);
  kernels.Add({"ts.print_fixed_rank_shape.", rank}, kKernel<&PrintFixedRank<kRank>>, /*traits=*/0);
}

}  // namespace

Status CheckRank(const Shape& shape, size_t rank) {
  if (shape.rank() == rank) return {};
  return {StatusCode::kInvalidArgument,
          "expected a shape of rank " + std::to_string(rank) + ", found " + shape.ToString()};
}

void AddShapeKernels(KernelAdder& kernels) {
  kernels.Add({
      {"ts.build_shape", kKernel<&BuildShape>, WEFT_TRAIT_PURE},
      {"ts.equal_shape", kKernel<&EqualShape>, WEFT_TRAIT_PURE},
      {"ts.get_dimension", kKernel<&GetDimension>, WEFT_TRAIT_PURE},
      {"ts.get_num_elements", kKernel<&GetNumElements>, WEFT_TRAIT_PURE},
      {"ts.print_shape", kKernel<&PrintShape>},
      {"ts.build_partial_shape", kKernel<&BuildPartialShape>, WEFT_TRAIT_PURE},
      {"ts.build_unranked_partial_shape", kKernel<&BuildUnrankedPartialShape>, WEFT_TRAIT_PURE},
      {"ts.to_partial_shape", kKernel<&ToPartialShape>, WEFT_TRAIT_PURE},
      {"ts.to_shape", kKernel<&ToShape>, WEFT_TRAIT_PURE},
      {"ts.print_partial_shape", kKernel<&PrintPartialShape>},
  });
  AddFixedRank<1>(kernels);
  AddFixedRank<2>(kernels);
  AddFixedRank<3>(kernels);
}

}  // namespace weft
