// Lets a kernel serve every element type. It computes in the type's wide type, which is double,
// int64_t, or uint64_t for i1 and the unsigned; or it moves bytes. Offsets and strides count
// elements.
#ifndef WEFT_KERNELS_REF_ELEMENTS_H_
#define WEFT_KERNELS_REF_ELEMENTS_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "weft/types.h"

namespace weft::tensor::ref {

inline bool IsFloat(DType dtype) { return dtype >= WEFT_DTYPE_F16 && dtype <= WEFT_DTYPE_F64; }
inline bool IsSigned(DType dtype) { return dtype >= WEFT_DTYPE_I8 && dtype <= WEFT_DTYPE_I64; }

// Calls `visitor` with a zero of the wide type.
auto VisitWide(DType dtype, auto visitor) {
  if (IsFloat(dtype)) return visitor(0.0);
  return IsSigned(dtype) ? visitor(int64_t{0}) : visitor(uint64_t{0});
}

// Arithmetic on it wraps.
template <typename Wide>
using Wrapped = std::conditional_t<std::is_integral_v<Wide>, uint64_t, Wide>;

// `count` elements of a tensor, `stride` apart.
struct Row {
  int64_t first;
  int64_t count;
  int64_t stride = 1;
};

// Exact. Either integer type can hold any integer's bits, but only a double can hold a float.
template <typename Wide>
void Load(DType dtype, const void* tensor, Row row, Wide* values);
// One element of a tensor of floats.
inline double LoadFloat(DType dtype, const void* tensor, int64_t index) {
  if (dtype == WEFT_DTYPE_F32) return static_cast<const float*>(tensor)[index];
  double value = 0;
  Load(dtype, tensor, {index, 1}, &value);
  return value;
}
// Converts as `cast` does.
template <typename Wide>
void Store(const Wide* values, DType dtype, void* tensor, Row row);

// Copies elements of `size` bytes to consecutive places.
void CopyRow(size_t size, const std::byte* tensor, Row row, std::byte* to);

// The bytes in arrays of so many 8-byte values. Throws StatusError if no machine has that many.
size_t ScratchFor(std::initializer_list<int64_t> counts);

}  // namespace weft::tensor::ref

#endif  // WEFT_KERNELS_REF_ELEMENTS_H_
