// Spells a C++ type the same way in every translation unit.
#ifndef WEFT_INTERNAL_TYPE_SPELLING_H_
#define WEFT_INTERNAL_TYPE_SPELLING_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

// At global scope, because GCC leaves the function's own namespace out of the type's name.
template <typename T>
constexpr const char* WeftInternalSpell() {
  return __PRETTY_FUNCTION__;
}

namespace weft {

template <typename T>
constexpr std::string_view TypeName();

namespace internal {

template <typename T>
constexpr std::string_view CompilersSpelling() {
  const std::string_view function = WeftInternalSpell<T>();
  const std::string_view rest = function.substr(function.find("T = ") + 4);
  return rest.substr(0, rest.size() - 1);
}

// "a::B<" for "a::B<C<D>, E>".
constexpr std::string_view UpToArguments(std::string_view name) {
  size_t end = name.size();
  for (int depth = 0; end > 0; --end) {
    depth += name[end - 1] == '>' ? 1 : 0;
    if (name[end - 1] == '<' && --depth == 0) break;
  }
  return name.substr(0, end);
}

// A compiler shows a template's default arguments or not, depending on where it first met the
// type. So the name of a compound type is put together from those of its parts.
template <typename T>
struct Parts {
  static constexpr std::array<std::string_view, 1> kList = {CompilersSpelling<T>()};
};
template <typename T>
struct Parts<const T> {
  static constexpr std::array<std::string_view, 2> kList = {TypeName<T>(), " const"};
};
template <typename T>
struct Parts<T*> {
  static constexpr std::array<std::string_view, 2> kList = {TypeName<T>(), "*"};
};
template <template <typename...> class Template, typename First, typename... Rest>
struct Parts<Template<First, Rest...>> {
  static constexpr auto kList = [] {
    std::array<std::string_view, 3 + (2 * sizeof...(Rest))> list = {
        UpToArguments(CompilersSpelling<Template<First, Rest...>>()), TypeName<First>()};
    size_t next = 2;
    ((list[next++] = ", ", list[next++] = TypeName<Rest>()), ...);
    list[next] = ">";
    return list;
  }();
};
template <typename T, size_t N>
struct Parts<std::array<T, N>> {
  static constexpr std::string_view kWhole = CompilersSpelling<std::array<T, N>>();
  static constexpr std::array<std::string_view, 3> kList = {"std::array<", TypeName<T>(),
                                                            kWhole.substr(kWhole.rfind(','))};
};

template <typename T>
struct [[gnu::visibility("hidden")]] Spelling {
  static constexpr size_t kSize = [] {
    size_t size = 0;
    for (const std::string_view part : Parts<T>::kList) size += part.size();
    return size;
  }();
  static constexpr auto kText = [] {
    std::array<char, kSize> text{};
    auto out = text.begin();
    for (const std::string_view part : Parts<T>::kList)
      out = std::copy(part.begin(), part.end(), out);
    return text;
  }();
  static constexpr std::string_view kName = {kText.data(), kSize};
};

}  // namespace internal
}  // namespace weft

#endif  // WEFT_INTERNAL_TYPE_SPELLING_H_
