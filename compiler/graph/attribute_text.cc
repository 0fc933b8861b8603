#include "weft/compiler/graph/attribute_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "weft/compiler/graph/errors.h"
#include "weft/host_context/nearest_name.h"

namespace weft::graph {

using Kind = AttributeText::Value::Kind;

class AttributeText::Parser {
 public:
  explicit Parser(const AttributeText& owner) : owner_(owner), rest_(owner.text_) {}

  std::vector<Entry> ParseObject() {
    std::vector<Entry> entries;
    if (SkipBlanks()) return entries;
    Expect("{");
    std::set<std::string> keys;
    ParseUntil("}", [&] {
      Value key = ParseScalar("an attribute's name");
      if (!keys.insert(key.text).second) {
        owner_.FailAt(key.offset, "the attribute '" + key.text + "' is given twice");
      }
      Expect(":");
      entries.push_back({std::move(key), ParseValue()});
    });
    if (!SkipBlanks()) owner_.FailAt(offset(), "expected nothing after '}'");
    return entries;
  }

 private:
  size_t offset() const { return owner_.text_.size() - rest_.size(); }

  // Returns whether the text has ended.
  bool SkipBlanks() {
    for (;;) {
      rest_ = absl::StripLeadingAsciiWhitespace(rest_);
      if (!rest_.starts_with('#') && !rest_.starts_with("//")) return rest_.empty();
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    }
  }
  bool Take(std::string_view mark) { return !SkipBlanks() && absl::ConsumePrefix(&rest_, mark); }
  void Expect(std::string_view mark) {
    if (!Take(mark)) owner_.FailAt(offset(), absl::StrCat("expected '", mark, "'"));
  }

  template <typename ParseItem>
  void ParseUntil(std::string_view end, ParseItem parse_item) {
    while (!Take(end)) {
      parse_item();
      if (Take(end)) return;
      if (!Take(",")) owner_.FailAt(offset(), absl::StrCat("expected ',' or '", end, "'"));
    }
  }

  Value ParseValue() {
    if (!Take("[")) return ParseScalar("a value");
    Value list = {.kind = Kind::kList, .offset = offset() - 1};
    ParseUntil("]", [&] { list.items.push_back(ParseScalar("a number or a word")); });
    return list;
  }

  Value ParseScalar(std::string_view wanted) {
    if (Take("\"")) return ParseQuoted();
    const auto is_in_word = [](char c) {
      return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '+' || c == '-';
    };
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_in_word));
    if (word.empty()) owner_.FailAt(offset(), absl::StrCat("expected ", wanted));
    Value value = {.offset = offset(), .text = std::string(word)};
    rest_.remove_prefix(word.size());
    return value;
  }

  Value ParseQuoted() {
    Value value = {.kind = Kind::kQuoted, .offset = offset() - 1};
    std::string escaped;
    size_t end = 0;
    for (; end < rest_.size() && rest_[end] != '"'; ++end) {
      // JSON has one escape that C lacks.
      if (rest_[end] == '\\' && end + 1 < rest_.size() && rest_[++end] != '/') escaped += '\\';
      escaped += rest_[end];
    }
    if (end == rest_.size()) owner_.FailAt(value.offset, "this quote is never closed");
    if (std::string error; !absl::CUnescape(escaped, &value.text, &error)) {
      owner_.FailAt(value.offset, "bad escape in this string: " + error);
    }
    rest_.remove_prefix(end + 1);
    return value;
  }

  const AttributeText& owner_;
  std::string_view rest_;
};

AttributeText::AttributeText(std::string_view text) : text_(text) {
  entries_ = Parser(*this).ParseObject();
}

const AttributeText::Value* AttributeText::Find(std::string_view key) const {
  for (const Entry& entry : entries_) {
    if (entry.key.text == key) return &entry.value;
  }
  return nullptr;
}

void AttributeText::RequireKeysAmong(std::span<const std::string_view> keys) const {
  for (const auto& [key, value] : entries_) {
    if (std::ranges::count(keys, key.text) != 0) continue;
    FailAt(key.offset,
           absl::StrCat("unknown attribute '", key.text, "'",
                        keys.empty() ? "; it takes none" : SuggestNearest(key.text, keys)));
  }
}

template <typename Number>
Number AttributeText::ToNumber(const Value& value, std::string_view wanted) const {
  Number number = 0;
  const char* end = value.text.data() + value.text.size();
  const auto [stop, error] = std::from_chars(value.text.data(), end, number);
  if (error == std::errc::result_out_of_range) FailAt(value.offset, "this number is out of range");
  if (value.kind != Kind::kWord || error != std::errc() || stop != end) {
    FailAt(value.offset, absl::StrCat("expected ", wanted));
  }
  return number;
}

int64_t AttributeText::ToInteger(const Value& value) const {
  return ToNumber<int64_t>(value, "an integer");
}

uint64_t AttributeText::ToUnsigned(const Value& value) const {
  return ToNumber<uint64_t>(value, "an integer that is not negative");
}

double AttributeText::ToFloat(const Value& value) const {
  return ToNumber<double>(value, "a number");
}

bool AttributeText::ToBool(const Value& value) const {
  return ToChoice(value, std::to_array<std::string_view>({"false", "true"})) == 1;
}

const std::string& AttributeText::ToString(const Value& value) const {
  if (value.kind == Kind::kList) FailAt(value.offset, "expected a word, not a list");
  return value.text;
}

const std::vector<AttributeText::Value>& AttributeText::ToList(const Value& value) const {
  if (value.kind != Kind::kList) FailAt(value.offset, "expected a list, as in [0, 1]");
  return value.items;
}

std::vector<int64_t> AttributeText::ToIntegers(const Value& value) const {
  std::vector<int64_t> numbers;
  for (const Value& item : ToList(value)) numbers.push_back(ToInteger(item));
  return numbers;
}

size_t AttributeText::ToChoice(const Value& value, std::span<const std::string_view> names) const {
  std::vector<std::string> choices;
  for (size_t i = 0; i < names.size(); ++i) {
    if (value.text == names[i] || value.text == std::to_string(i)) return i;
    choices.push_back(absl::StrCat(names[i], " (", i, ")"));
  }
  FailAt(value.offset, "expected one of " + absl::StrJoin(choices, ", "));
}

DType AttributeText::ToType(const Value& value) const {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"bool", "half", "float", "double", "uint8", "int8", "uint16",
                                       "int16", "int32", "int64", "uint32", "uint64"});
  static constexpr std::array<DType, kNames.size()> kTypes = {
      WEFT_DTYPE_I1,  WEFT_DTYPE_F16, WEFT_DTYPE_F32,  WEFT_DTYPE_F64,
      WEFT_DTYPE_UI8, WEFT_DTYPE_I8,  WEFT_DTYPE_UI16, WEFT_DTYPE_I16,
      WEFT_DTYPE_I32, WEFT_DTYPE_I64, WEFT_DTYPE_UI32, WEFT_DTYPE_UI64};
  Value name = value;
  name.text = absl::StripSuffix(value.text, "_type");
  for (int type = WEFT_DTYPE_I1; type <= WEFT_DTYPE_F64; ++type) {
    if (name.text == DTypeName(static_cast<DType>(type))) return static_cast<DType>(type);
  }
  return kTypes[ToChoice(name, kNames)];
}

void AttributeText::FailAt(size_t offset, std::string_view message) const {
  constexpr size_t kContext = 60;
  const std::string_view text = text_;
  const size_t line_start = text.substr(0, offset).rfind('\n') + 1;  // 0 if there is none.
  const size_t first = std::max(line_start, offset - std::min(offset, kContext));
  const size_t last = std::min(text.find_first_of("\r\n", offset), offset + kContext);
  std::string caret;
  for (const char c : text.substr(first, offset - first)) {
    const bool continues_character = (c & 0xC0) == 0x80;
    if (!continues_character) caret += c == '\t' ? '\t' : ' ';
  }
  Fail(absl::StrCat(message, "\n  ", text.substr(first, last - first), "\n  ", caret, "^"));
}

}  // namespace weft::graph
