#include <algorithm>
#include <span>

#include "weft/float16.h"
#include "weft/tensor.h"
#include "weft/tensor/visit.h"

namespace weft {

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  bool equal = false;
  VisitElements(a, [&]<typename T>(std::span<T> elements) {
    equal = std::ranges::equal(elements, b.Elements<T>(), [](const T& x, const T& y) {
      if constexpr (Float16<T>) {
        return ToDouble(x) == ToDouble(y);
      } else {
        return x == y;
      }
    });
  });
  return equal;
}

}  // namespace weft
