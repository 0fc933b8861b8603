#include "weft/tools/cli/scalar_text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <complex>
#include <concepts>
#include <limits>
#include <system_error>
#include <tuple>
#include <type_traits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "weft/float16.h"

namespace weft::tools {
namespace {

// Calls `visit(std::type_identity<T>())` for each element type, until one returns true.
template <typename Visit>
void ForEachElementType(Visit visit) {
  [&]<typename... Ts>(std::tuple<Ts...>*) {
    (visit(std::type_identity<Ts>()) || ...);
  }(static_cast<DTypeList*>(nullptr));
}

template <typename... Arguments>
std::string ToChars(Arguments... arguments) {
  std::array<char, 32> buffer;
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), arguments...).ptr};
}

template <typename T, typename... Base>
std::optional<T> FromChars(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::string ExpectedFloat(DType dtype) {
  return "a number in the range of " + std::string(DTypeName(dtype));
}

// Each type's notation: Expected() for messages, Parse() and Format().
template <typename T>
struct Notation;

template <>
struct Notation<bool> {
  static std::string Expected() { return "true or false"; }
  static std::optional<bool> Parse(std::string_view text) {
    if (text == "1" || absl::EqualsIgnoreCase(text, "true")) return true;
    if (text == "0" || absl::EqualsIgnoreCase(text, "false")) return false;
    return std::nullopt;
  }
  static std::string Format(bool value) { return value ? "true" : "false"; }
};

template <std::integral T>
struct Notation<T> {
  static std::string Expected() {
    return "an integer from " + Format(std::numeric_limits<T>::min()) + " to " +
           Format(std::numeric_limits<T>::max());
  }
  static std::optional<T> Parse(std::string_view text) {
    const bool negative = absl::ConsumePrefix(&text, "-");
    if (!negative) absl::ConsumePrefix(&text, "+");
    const int base = absl::ConsumePrefix(&text, "0x") || absl::ConsumePrefix(&text, "0X") ? 16 : 10;
    const std::optional<uint64_t> magnitude = FromChars<uint64_t>(text, base);
    T value = 0;
    if (!magnitude || __builtin_mul_overflow(*magnitude, negative ? -1 : 1, &value)) {
      return std::nullopt;
    }
    return value;
  }
  static std::string Format(T value) { return ToChars(value); }
};

template <std::floating_point T>
struct Notation<T> {
  static std::string Expected() { return ExpectedFloat(kDTypeOf<T>); }
  static std::optional<T> Parse(std::string_view text) {
    if (!text.starts_with("+-")) absl::ConsumePrefix(&text, "+");
    return FromChars<T>(text);
  }
  static std::string Format(T value) { return std::isnan(value) ? "nan" : ToChars(value); }
};

template <Float16 T>
struct Notation<T> {
  static std::string Expected() { return ExpectedFloat(kDTypeOf<T>); }
  static std::optional<T> Parse(std::string_view text) {
    const std::optional<double> wide = Notation<double>::Parse(text);
    if (!wide) return std::nullopt;
    const T narrow = RoundTo<T>(*wide);
    const bool overflows = std::isinf(ToDouble(narrow)) && !std::isinf(*wide);
    const bool underflows = ToDouble(narrow) == 0 && *wide != 0;
    return overflows || underflows ? std::nullopt : std::optional(narrow);
  }
  static std::string Format(T value) {
    if (!std::isfinite(ToDouble(value))) return Notation<double>::Format(ToDouble(value));
    for (int decimals = 0;; ++decimals) {
      const std::string text = ToChars(ToDouble(value), std::chars_format::scientific, decimals);
      if (const std::optional<T> parsed = Parse(text); parsed && parsed->bits == value.bits) {
        return Notation<double>::Format(FromChars<double>(text).value_or(0));
      }
    }
  }
};

template <typename T>
struct Notation<std::complex<T>> {
  static std::string Expected() { return "a complex number such as 1.5-2i"; }
  static std::optional<std::complex<T>> Parse(std::string_view text) {
    std::string_view real = text;
    std::string_view imaginary = "0";
    if (absl::ConsumeSuffix(&text, "i")) {
      const size_t sign = ImaginarySign(text);
      real = sign == 0 ? "0" : text.substr(0, sign);
      imaginary = text.substr(sign);
    }
    const std::optional<T> x = Notation<T>::Parse(real);
    const std::optional<T> y = Notation<T>::Parse(imaginary);
    return x && y ? std::optional(std::complex(*x, *y)) : std::nullopt;
  }
  static std::string Format(std::complex<T> value) {
    const std::string imaginary = Notation<T>::Format(value.imag());
    return Notation<T>::Format(value.real()) + (imaginary.starts_with('-') ? "" : "+") + imaginary +
           "i";
  }

 private:
  // The position of the last sign that is not an exponent's, or 0.
  static size_t ImaginarySign(std::string_view text) {
    for (size_t i = text.size(); i-- > 1;) {
      if ((text[i] == '+' || text[i] == '-') && absl::ascii_tolower(text[i - 1]) != 'e') return i;
    }
    return 0;
  }
};

template <>
struct Notation<std::string> {
  static std::string Expected() { return "a string"; }
  static std::optional<std::string> Parse(std::string_view text) { return std::string(text); }
  static std::string Format(const std::string& value) { return value; }
};

}  // namespace

std::optional<DType> DTypeNamed(std::string_view type) {
  std::optional<DType> found;
  ForEachElementType([&]<typename T>(std::type_identity<T>) {
    if (TypeName<T>() == type) found = kDTypeOf<T>;
    return found.has_value();
  });
  return found;
}

std::optional<DType> DTypeHeld(const AsyncValue& value) {
  return value.type() != nullptr ? DTypeNamed(value.type()->name) : std::nullopt;
}

Result<AsyncValue> ParseScalar(DType dtype, std::string_view text) {
  AsyncValue value;
  std::string expected;
  ForEachElementType([&]<typename T>(std::type_identity<T>) {
    if (kDTypeOf<T> != dtype) return false;
    const std::string_view word =
        dtype == WEFT_DTYPE_STRING ? text : absl::StripAsciiWhitespace(text);
    if (const std::optional<T> parsed = Notation<T>::Parse(word)) value = MakeValue<T>(*parsed);
    expected = Notation<T>::Expected();
    return true;
  });
  if (value) return value;
  return Status(StatusCode::kInvalidArgument,
                "expected " + expected + ", found '" + std::string(text) + "'");
}

std::string FormatScalar(DType dtype, const void* elements, size_t index) {
  std::string text;
  ForEachElementType([&]<typename T>(std::type_identity<T>) {
    if (kDTypeOf<T> == dtype) text = Notation<T>::Format(static_cast<const T*>(elements)[index]);
    return kDTypeOf<T> == dtype;
  });
  return text;
}

std::string FormatScalar(DType dtype, const AsyncValue& value) {
  std::string text;
  ForEachElementType([&]<typename T>(std::type_identity<T>) {
    if (kDTypeOf<T> == dtype) text = Notation<T>::Format(value.Get<T>());
    return kDTypeOf<T> == dtype;
  });
  return text;
}

}  // namespace weft::tools
