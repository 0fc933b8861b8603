#include "weft/compiler/graph/strides.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

namespace weft::graph {
namespace {

// Calls `visit(offset, bytes)` for each run of adjacent elements, in row-major order.
template <typename Visit>
void ForEachRun(const Shape& shape, Visit visit) {
  if (shape.elements() == 0) return;
  const std::vector<int64_t>& lengths = shape.lengths();
  const std::vector<int64_t>& strides = shape.strides();
  size_t outer = shape.rank();
  int64_t run = 1;
  while (outer > 0 && (lengths[outer - 1] == 1 || strides[outer - 1] == run))
    run *= lengths[--outer];

  const size_t element_size = DTypeSize(shape.type());
  std::array<int64_t, WEFT_MAX_RANK> position{};
  int64_t offset = 0;
  for (size_t runs = shape.elements() / run; runs > 0; --runs) {
    visit(offset * element_size, run * element_size);
    for (size_t axis = outer; axis-- > 0;) {
      if (++position[axis] < lengths[axis]) {
        offset += strides[axis];
        break;
      }
      position[axis] = 0;
      offset -= (lengths[axis] - 1) * strides[axis];
    }
  }
}

}  // namespace

tensor::Dims RowMajorStrides(std::span<const int64_t> lengths) {
  tensor::Dims strides(lengths.size());
  int64_t stride = 1;
  for (size_t i = lengths.size(); i-- > 0;) {
    strides[i] = stride;
    if (__builtin_mul_overflow(stride, std::max<int64_t>(lengths[i], 1), &stride)) stride = 0;
  }
  return strides;
}

void Pack(const Shape& shape, const void* strided, void* dense) {
  auto* next = static_cast<std::byte*>(dense);
  ForEachRun(shape, [&](size_t offset, size_t bytes) {
    std::memcpy(next, static_cast<const std::byte*>(strided) + offset, bytes);
    next += bytes;
  });
}

void Unpack(const Shape& shape, const void* dense, void* strided) {
  const auto* next = static_cast<const std::byte*>(dense);
  ForEachRun(shape, [&](size_t offset, size_t bytes) {
    std::memcpy(static_cast<std::byte*>(strided) + offset, next, bytes);
    next += bytes;
  });
}

bool KeepsElementsApart(const Shape& shape) {
  if (shape.is_standard()) return true;
  absl::InlinedVector<std::pair<int64_t, int64_t>, WEFT_MAX_RANK> steps;
  for (size_t i = 0; i < shape.rank(); ++i) {
    if (shape.lengths()[i] > 1) steps.emplace_back(shape.strides()[i], shape.lengths()[i]);
  }
  std::ranges::sort(steps);
  int64_t span = 1;
  for (const auto& [stride, length] : steps) {
    if (stride < span) return false;
    span += stride * (length - 1);
  }
  return true;
}

}  // namespace weft::graph
