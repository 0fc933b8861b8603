#include "weft/tools/cli/tolerance.h"

#include <cmath>
#include <complex>
#include <type_traits>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "weft/float16.h"
#include "weft/tensor/visit.h"
#include "weft/tools/cli/scalar_text.h"

namespace weft::tools {
namespace {

// A long double holds every 64-bit integer exactly.
bool Agree(long double found, long double expected, Tolerance tolerance) {
  if (std::isnan(found) || std::isnan(expected)) return std::isnan(found) && std::isnan(expected);
  if (std::isinf(found) || std::isinf(expected)) return found == expected;
  return std::abs(found - expected) <=
         tolerance.absolute + (tolerance.relative * std::abs(expected));
}

template <typename T>
bool ElementsAgree(const T& found, const T& expected, Tolerance tolerance) {
  if constexpr (Float16<T>) {
    return Agree(ToDouble(found), ToDouble(expected), tolerance);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return Agree(found, expected, tolerance);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return found == expected;
  } else {
    return Agree(found.real(), expected.real(), tolerance) &&
           Agree(found.imag(), expected.imag(), tolerance);
  }
}

std::string FormatIndex(size_t offset, const Shape& shape) {
  std::vector<int64_t> index(shape.rank());
  for (size_t axis = shape.rank(); axis-- > 0; offset /= shape.extents()[axis])
    index[axis] = static_cast<int64_t>(offset % shape.extents()[axis]);
  return FormatList(index);
}

}  // namespace

Result<ToleranceSetting> ToleranceSetting::Parse(std::string_view text) {
  ToleranceSetting setting;
  const size_t equals = text.find('=');
  const bool has_type = equals != std::string_view::npos;
  if (has_type) setting.dtype = DTypeNamed(text.substr(0, equals));
  if (has_type == setting.dtype.has_value() &&
      absl::SimpleAtod(text.substr(has_type ? equals + 1 : 0), &setting.value) &&
      setting.value >= 0 && std::isfinite(setting.value)) {
    return setting;
  }
  return Status(StatusCode::kInvalidArgument,
                absl::StrCat("expected a tolerance such as 1e-3 or f16=0.05, found '", text, "'"));
}

Tolerances::Tolerances(std::span<const ToleranceSetting> absolute,
                       std::span<const ToleranceSetting> relative) {
  by_dtype_[WEFT_DTYPE_F16] = {1e-2, 1e-2};
  by_dtype_[WEFT_DTYPE_BF16] = {5e-2, 5e-2};
  by_dtype_[WEFT_DTYPE_F32] = by_dtype_[WEFT_DTYPE_COMPLEX64] = {1e-4, 1e-3};
  by_dtype_[WEFT_DTYPE_F64] = by_dtype_[WEFT_DTYPE_COMPLEX128] = {1e-10, 1e-9};
  Set(&Tolerance::absolute, absolute);
  Set(&Tolerance::relative, relative);
}

void Tolerances::Set(double Tolerance::* member, std::span<const ToleranceSetting> settings) {
  for (const auto& [dtype, value] : settings) {
    for (size_t each = dtype.value_or(WEFT_DTYPE_F16);
         each <= dtype.value_or(WEFT_DTYPE_COMPLEX128); ++each)
      by_dtype_[each].*member = value;
  }
}

std::optional<std::string> Tolerances::FindDifference(const Tensor& found,
                                                      const Tensor& expected) const {
  if (found.dtype() != expected.dtype() || found.shape() != expected.shape())
    return absl::StrCat("it is ", found.TypeAndShape(), ", but ref gives ",
                        expected.TypeAndShape());
  const Tolerance tolerance = by_dtype_[found.dtype()];
  size_t first = 0;
  size_t count = 0;
  VisitElements(found, [&]<typename T>(std::span<T> elements) {
    const auto* wanted = static_cast<const T*>(expected.data());
    for (size_t i = 0; i < elements.size(); ++i) {
      if (!ElementsAgree(elements[i], wanted[i], tolerance) && count++ == 0) first = i;
    }
  });
  if (count == 0) return std::nullopt;
  return absl::StrCat("element ", FormatIndex(first, found.shape()), " is ",
                      FormatScalar(found.dtype(), found.data(), first), ", but ref gives ",
                      FormatScalar(found.dtype(), expected.data(), first), " (", count, " of ",
                      found.size(), " beyond atol ", tolerance.absolute, " and rtol ",
                      tolerance.relative, ")");
}

}  // namespace weft::tools
