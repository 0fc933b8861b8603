// Tensors as text.
#ifndef WEFT_TENSOR_TEXT_H_
#define WEFT_TENSOR_TEXT_H_

#include <cstddef>
#include <string>

#include "weft/tensor.h"

namespace weft {

inline constexpr size_t kShownElements = 16;

// The first kShownElements elements, divided by ", ". Floats are written as by C's %e, complex
// numbers as (real,imaginary), and strings in double quotes, with nothing escaped.
std::string FormatFirstElements(const Tensor& tensor);

}  // namespace weft

#endif  // WEFT_TENSOR_TEXT_H_
