// The ops that only move elements, and so depend on nothing but their size.
#include <bit>
#include <cstring>
#include <vector>

#include "weft/kernels/cpu/tuned/families.h"
#include "weft/kernels/cpu/tuned/loop_nest.h"
#include "weft/kernels/cpu/tuned/vector_kernels.h"
#include "weft/tensor/ops/check_index.h"
#include "weft/tensor/ops/geometry.h"

namespace weft::tensor::tuned {
namespace {

// Writes `count` adjacent elements, which it reads `stride` elements apart.
template <size_t kSize>
void CopyRun(const std::byte* from, int64_t stride, std::byte* to, int64_t count) {
  if (stride == 1) {
    std::memcpy(to, from, count * kSize);
  } else if (stride == 0) {
    std::array<std::byte, kSize> element;
    std::memcpy(element.data(), from, kSize);
    for (int64_t i = 0; i < count; ++i) std::memcpy(to + (i * kSize), element.data(), kSize);
  } else {
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(to + (i * kSize), from + (i * stride * int64_t{kSize}), kSize);
  }
}

auto* CopyRunOf(size_t size) {
  constexpr std::array kByLog2 = {&CopyRun<1>, &CopyRun<2>, &CopyRun<4>, &CopyRun<8>, &CopyRun<16>};
  return kByLog2.at(std::countr_zero(size));
}

// Where the elements of a result are in the operand.
struct Source {
  int64_t start = 0;
  LoopNest nest;
};

Source SourceOf(const Problem& problem) {
  const TensorType& operand = problem.operands[0];
  const Dims strides = StridesOf(operand.dims);
  Source source;
  if (problem.op.def->code == OpCode::kTranspose) {
    for (const int64_t axis : Permutation(problem.op, operand.rank()))
      source.nest.Add(operand.dims[axis], {strides[axis]});
  } else if (problem.op.def->code == OpCode::kSlice) {
    const int64_t* stride = strides.data();
    for (const SliceAxis& axis : SliceAxes(problem.op, operand)) {
      source.start += axis.start * *stride;
      source.nest.Add(axis.count, {axis.step * *stride++});
    }
  } else {
    const std::array<std::span<const int64_t>, 1> dims = {operand.dims};
    source.nest = LoopNest::Broadcasting(problem.results[0].dims, dims);
  }
  return source;
}

// For a result whose adjacent elements are far apart in the operand, while those along `across` are
// adjacent there. It copies in tiles, so that it uses all of each cache line before that is
// evicted.
struct TiledCopy {
  static constexpr int64_t kTileSide = 64;

  void operator()(const StepCall& call) const {
    const int64_t strips = DivideUp(across.extent, kTileSide);
    const int64_t each = std::min(across.extent, kTileSide) * along.extent;
    ForEachPiece(call, rest.size() * strips, each, [&](int64_t begin, int64_t end) {
      for (int64_t strip = begin; strip < end; ++strip) {
        const LoopNest::Offsets offsets = rest.OffsetsAt(strip / strips);
        const int64_t first = strip % strips * kTileSide;
        CopyStrip(call.data<std::byte>(0) + ((offsets[0] + first) * size),
                  call.data<std::byte>(1) + ((offsets[1] + (first * across.strides[1])) * size),
                  std::min(across.extent - first, kTileSide));
      }
    });
  }

  void CopyStrip(const std::byte* from, std::byte* to, int64_t rows) const {
    const int64_t from_stride = along.strides[0] * size;
    const int64_t to_stride = across.strides[1] * size;
    for (int64_t column = 0; column < along.extent; column += kTileSide) {
      const int64_t width = std::min(along.extent - column, kTileSide);
      // The vector kernel takes this corner of the tile.
      const int64_t vector_rows = size == 4 ? rows / 4 * 4 : 0;
      const int64_t vector_width = width / 4 * 4;
      for (int64_t row = 0; row < rows; ++row) {
        const std::byte* const source = from + (row * size) + (column * from_stride);
        std::byte* const target = to + (row * to_stride) + (column * size);
        const int64_t done = row < vector_rows ? vector_width : 0;
        if (done != 0 && row % 4 == 0) transpose_four(source, from_stride, target, to_stride, done);
        if (done != width)
          copy(source + (done * from_stride), along.strides[0], target + (done * size),
               width - done);
      }
    }
  }

  int64_t size;
  decltype(&CopyRun<1>) copy = CopyRunOf(size);
  decltype(VectorKernels::transpose_four) transpose_four = BestVectorKernels().transpose_four;
  // The offsets are into the operand and the result.
  LoopNest rest;
  LoopNest::Loop across;
  LoopNest::Loop along;
};

// `nest` is a transpose's, so exactly one of its loops has the stride 1.
TiledCopy InTiles(LoopNest nest, int64_t size) {
  TiledCopy tiled = {size};
  int64_t result_stride = nest.size();
  tiled.along = nest.Pop();
  for (LoopNest::Loop loop : nest.loops()) {
    loop.strides[1] = result_stride /= loop.extent;
    if (loop.strides[0] == 1) {
      tiled.across = loop;
    } else {
      tiled.rest.Add(loop.extent, loop.strides);
    }
  }
  return tiled;
}

template <typename Index>
Step GatherStep(const Problem& problem) {
  const std::span<const int64_t> dims = problem.operands[0].dims;
  const size_t axis = AxisOf(problem.op, dims.size());
  const int64_t size = DTypeSize(problem.results[0].dtype);
  LoopNest nest;  // The offsets are into the operand and the indices.
  nest.Add(Product(dims.first(axis)), {Product(dims.subspan(axis))});
  nest.Add(problem.operands[1].elements(), {0, 1});
  return Step::Of([nest, size, extent = dims[axis],
                   inner = Product(dims.subspan(axis + 1))](const StepCall& call) {
    const std::byte* const operand = call.data<std::byte>(0);
    const Index* const indices = call.data<Index>(1);
    std::byte* const result = call.data<std::byte>(2);
    ForEachPiece(call, nest.size(), inner, [&](int64_t begin, int64_t end) {
      nest.ForEach(begin, end, [&](int64_t position, const auto& offsets) {
        const int64_t index = CheckIndex(indices[offsets[1]], true, extent);
        std::memcpy(result + (position * inner * size),
                    operand + ((offsets[0] + (index * inner)) * size), inner * size);
      });
    });
  });
}

}  // namespace

std::optional<Step> MakeStridedCopyStep(const Problem& problem) {
  const int64_t size = DTypeSize(problem.results[0].dtype);
  Source source = SourceOf(problem);
  if (problem.op.def->code == OpCode::kTranspose && source.nest.innermost().strides[0] > 1)
    return Step::Of(InTiles(std::move(source.nest), size));
  return Step::Of([source = std::move(source), size, copy = CopyRunOf(size),
                   result_index = problem.operands.size()](const StepCall& call) {
    const std::byte* const from = call.data<std::byte>(0) + (source.start * size);
    std::byte* const to = call.data<std::byte>(result_index);
    const int64_t stride = source.nest.innermost().strides[0];
    ForEachPiece(call, source.nest.size(), 1, [&](int64_t begin, int64_t end) {
      source.nest.ForEachRun(begin, end, [&](int64_t position, const auto& offsets, int64_t count) {
        copy(from + (offsets[0] * size), stride, to + (position * size), count);
      });
    });
  });
}

std::optional<Step> MakeConcatStep(const Problem& problem) {
  const TensorType& result = problem.results[0];
  const int64_t rows = Product(std::span(result.dims).first(AxisOf(problem.op, result.rank())));
  std::vector<size_t> row_bytes;
  for (const TensorType& operand : problem.operands) row_bytes.push_back(operand.bytes() / rows);
  return Step::Of([rows, row_bytes = std::move(row_bytes), each = result.elements() / rows,
                   joined_bytes = result.bytes() / rows](const StepCall& call) {
    ForEachPiece(call, rows, each, [&](int64_t begin, int64_t end) {
      std::byte* to = call.data<std::byte>(row_bytes.size()) + (begin * joined_bytes);
      for (int64_t row = begin; row < end; ++row) {
        for (size_t i = 0; i < row_bytes.size(); to += row_bytes[i++])
          std::memcpy(to, call.data<std::byte>(i) + (row * row_bytes[i]), row_bytes[i]);
      }
    });
  });
}

std::optional<Step> MakeGatherStep(const Problem& problem) {
  switch (problem.operands[1].dtype) {
    case WEFT_DTYPE_I32:
      return GatherStep<int32_t>(problem);
    case WEFT_DTYPE_I64:
      return GatherStep<int64_t>(problem);
    default:
      return std::nullopt;
  }
}

}  // namespace weft::tensor::tuned
