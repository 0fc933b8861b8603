// Between the caller's strided memory and the row-major tensors that programs work on.
#ifndef WEFT_COMPILER_GRAPH_STRIDES_H_
#define WEFT_COMPILER_GRAPH_STRIDES_H_

#include <cstdint>
#include <span>

#include "weft/graph_values.h"
#include "weft/tensor/ops/tensor_type.h"

namespace weft::graph {

// A stride that would overflow is 0. Only a shape that is empty or too large has one.
tensor::Dims RowMajorStrides(std::span<const int64_t> lengths);

// `dense` holds the elements in row-major order, and `strided` where `shape` says.
void Pack(const Shape& shape, const void* strided, void* dense);
void Unpack(const Shape& shape, const void* dense, void* strided);

// Whether each dimension steps over all those with smaller strides, so no two elements coincide.
bool KeepsElementsApart(const Shape& shape);

}  // namespace weft::graph

#endif  // WEFT_COMPILER_GRAPH_STRIDES_H_
