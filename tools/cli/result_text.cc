#include "weft/tools/cli/result_text.h"

#include <cstddef>
#include <optional>
#include <ranges>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "weft/tensor.h"
#include "weft/tools/cli/scalar_text.h"

namespace weft::tools {
namespace {

// How many nested lists start at element `index`, which is as many as end just before it.
size_t ListsStartingAt(const Shape& shape, size_t index) {
  size_t lists = 0;
  for (const int64_t extent : shape.extents() | std::views::reverse) {
    if (index % extent != 0) break;
    index /= extent;
    ++lists;
  }
  return lists;
}

std::string FormatTensor(const Tensor& tensor) {
  if (tensor.size() == 0) return "[]";
  std::string text;
  for (size_t i = 0; i < tensor.size(); ++i) {
    const std::string element = FormatScalar(tensor.dtype(), tensor.data(), i);
    text.append(i == 0 ? "" : ", ").append(ListsStartingAt(tensor.shape(), i), '[');
    text += tensor.dtype() == WEFT_DTYPE_STRING
                ? absl::StrCat("\"", absl::Utf8SafeCEscape(element), "\"")
                : element;
    text.append(ListsStartingAt(tensor.shape(), i + 1), ']');
  }
  return text;
}

}  // namespace

std::string FormatResult(const AsyncValue& result, std::string_view type) {
  if (const std::optional<DType> dtype = DTypeHeld(result)) return FormatScalar(*dtype, result);
  if (result.Holds<Tensor>()) return FormatTensor(result.Get<Tensor>());
  if (result.Holds<Shape>()) return result.Get<Shape>().ToString();
  return absl::StrCat("<", type, ">");
}

}  // namespace weft::tools
