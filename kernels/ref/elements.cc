#include "weft/kernels/ref/elements.h"

#include <cstring>
#include <tuple>

#include "weft/kernels/basic/convert.h"
#include "weft/status.h"

namespace weft::tensor::ref {
namespace {

// Calls `visitor` with a zero of the type, which is neither complex nor a string.
void VisitReal(DType dtype, auto visitor) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    ((dtype == kIndex + 1 ? visitor(std::tuple_element_t<kIndex, DTypeList>()) : void()), ...);
  }(std::make_index_sequence<WEFT_DTYPE_F64>());
}

template <size_t kSize>
void CopyStrided(const std::byte* from, Row row, std::byte* to) {
  constexpr auto kStep = static_cast<int64_t>(kSize);
  for (int64_t i = 0; i < row.count; ++i)
    std::memcpy(to + (i * kStep), from + (i * row.stride * kStep), kSize);
}

}  // namespace

template <typename Wide>
void Load(DType dtype, const void* tensor, Row row, Wide* values) {
  VisitReal(dtype, [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T> == std::is_integral_v<Wide>) {
      using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
      const auto* elements = static_cast<const Stored*>(tensor) + row.first;
      for (int64_t i = 0; i < row.count; ++i)
        values[i] = static_cast<Wide>(Widen(static_cast<T>(elements[i * row.stride])));
    }
  });
}

template <typename Wide>
void Store(const Wide* values, DType dtype, void* tensor, Row row) {
  VisitReal(dtype, [&]<typename T>(T) {
    T* elements = static_cast<T*>(tensor) + row.first;
    for (int64_t i = 0; i < row.count; ++i) elements[i * row.stride] = Convert<T>(values[i]);
  });
}

template void Load(DType, const void*, Row, double*);
template void Load(DType, const void*, Row, int64_t*);
template void Load(DType, const void*, Row, uint64_t*);
template void Store(const double*, DType, void*, Row);
template void Store(const int64_t*, DType, void*, Row);
template void Store(const uint64_t*, DType, void*, Row);

void CopyRow(size_t size, const std::byte* tensor, Row row, std::byte* to) {
  if (row.count == 0) return;
  const std::byte* from = tensor + (row.first * size);
  if (row.stride == 1 && row.count > 1) {
    std::memcpy(to, from, row.count * size);
    return;
  }
  switch (size) {
    case 1:
      return CopyStrided<1>(from, row, to);
    case 2:
      return CopyStrided<2>(from, row, to);
    case 4:
      return CopyStrided<4>(from, row, to);
    case 8:
      return CopyStrided<8>(from, row, to);
    default:
      return CopyStrided<16>(from, row, to);
  }
}

size_t ScratchFor(std::initializer_list<int64_t> counts) {
  size_t bytes = 0;
  for (const int64_t count : counts) {
    if (count > int64_t{1} << 56)
      throw StatusError({StatusCode::kResourceExhausted, "out of memory for working space"});
    bytes += count * sizeof(double);
  }
  return bytes;
}

}  // namespace weft::tensor::ref
