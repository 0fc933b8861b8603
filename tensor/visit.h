// Runs code written once for every element type on a tensor whose type is known only at run time.
#ifndef WEFT_TENSOR_VISIT_H_
#define WEFT_TENSOR_VISIT_H_

#include <tuple>

#include "weft/tensor.h"
#include "weft/types.h"

namespace weft {

// Calls `visitor(std::span<T>)` on the elements.
template <typename Visitor>
void VisitElements(const Tensor& tensor, Visitor visitor) {
  [&]<typename... Ts>(std::tuple<Ts...>* /*types*/) {
    ((tensor.dtype() == kDTypeOf<Ts> ? visitor(tensor.Elements<Ts>()) : void()), ...);
  }(static_cast<DTypeList*>(nullptr));
}

}  // namespace weft

#endif  // WEFT_TENSOR_VISIT_H_
