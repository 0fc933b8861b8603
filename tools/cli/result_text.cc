#include "weft/tools/cli/result_text.h"

#include <cmath>
#include <cstddef>
#include <optional>
#include <ranges>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "weft/float16.h"
#include "weft/tensor/visit.h"
#include "weft/tools/cli/scalar_text.h"

namespace weft::tools {
namespace {

constexpr size_t kMostShownInFull = 64;
constexpr size_t kFirstShown = 8;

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

// NaN is counted, and left out of the rest.
template <typename T>
std::string Statistics(std::span<T> elements) {
  const T* least = nullptr;
  const T* most = nullptr;
  long double sum = 0;  // Whose range no sum of doubles leaves.
  size_t nans = 0;
  for (const T& element : elements) {
    const auto value = Widen(element);
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    if (least == nullptr || value < Widen(*least)) least = &element;
    if (most == nullptr || value > Widen(*most)) most = &element;
    sum += value;
  }
  if (least == nullptr) return "all NaN";
  return absl::StrCat("min ", FormatScalar(kDTypeOf<T>, least), ", max ",
                      FormatScalar(kDTypeOf<T>, most), ", mean ",
                      static_cast<double>(sum / (elements.size() - nans)),
                      std::is_integral_v<T> ? "" : absl::StrCat(", ", nans, " NaN"));
}

}  // namespace

std::string SummariseTensor(const Tensor& tensor) {
  std::string text = tensor.TypeAndShape() + " = ";
  if (tensor.size() <= kMostShownInFull) return text + FormatTensor(tensor);
  text += FormatTensor(
      Tensor::WrapUnchecked(tensor.dtype(), {kFirstShown}, kFirstShown, tensor.storage()));
  text.insert(text.size() - 1, ", ...");
  VisitElements(tensor, [&]<typename T>(std::span<T> elements) {
    if constexpr (std::is_arithmetic_v<T> || Float16<T>) text += "\n  " + Statistics(elements);
  });
  return text;
}

std::string FormatResult(const AsyncValue& result, std::string_view type) {
  if (const std::optional<DType> dtype = DTypeHeld(result)) return FormatScalar(*dtype, result);
  if (result.Holds<Tensor>()) return FormatTensor(result.Get<Tensor>());
  if (result.Holds<Shape>()) return result.Get<Shape>().ToString();
  return absl::StrCat("<", type, ">");
}

}  // namespace weft::tools
