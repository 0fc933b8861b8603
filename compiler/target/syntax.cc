#include "weft/compiler/target/syntax.h"

#include <algorithm>
#include <set>
#include <utility>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "weft/compiler/target/kinds.h"

namespace weft {
namespace target {
namespace {

bool IsNameCharacter(char c) { return llvm::isAlnum(c) || c == '_' || c == '-'; }
bool IsQuote(char c) { return c == '"' || c == '\''; }
bool IsValueCharacter(char c) { return !llvm::isSpace(c) && !IsQuote(c) && c != ','; }

// The offset of the first byte that is not UTF-8, or the size.
size_t ValidLength(std::string_view text) {
  const auto* const start = reinterpret_cast<const llvm::UTF8*>(text.data());
  const llvm::UTF8* end = start;
  llvm::isLegalUTF8String(&end, start + text.size());
  return end - start;
}

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text) {}

  std::vector<Entry> Run() {
    if (text_.size() > kMaxBytes) Place().Fail("a target may have 64 KiB");
    if (const size_t valid = ValidLength(text_); valid != text_.size())
      Place{text_.substr(0, valid), valid}.Fail("the text is not UTF-8");
    std::vector<Entry> entries;
    do {
      entries.push_back(ReadEntry());
    } while (Take(','));
    return entries;
  }

 private:
  Place Here() const { return {text_, next_}; }
  bool AtEnd() const { return next_ == text_.size(); }
  bool At(auto matches, size_t ahead = 0) const {
    return next_ + ahead < text_.size() && matches(text_[next_ + ahead]);
  }
  bool Sees(char wanted) const { return !AtEnd() && text_[next_] == wanted; }
  bool Take(char wanted) { return Sees(wanted) && ++next_ != 0; }
  std::string_view Since(size_t start) const { return text_.substr(start, next_ - start); }
  std::string_view TakeWhile(auto matches) {
    const size_t start = next_;
    while (At(matches)) ++next_;
    return Since(start);
  }

  // Skips the space after a token. Returns whether the entry goes on.
  bool EndToken() {
    const bool has_space = !TakeWhile(llvm::isSpace).empty();
    if (AtEnd() || Sees(',')) return false;
    if (!has_space) Here().Fail("expected a space or a comma");
    return true;
  }

  Entry ReadEntry() {
    TakeWhile(llvm::isSpace);
    Entry entry = {.place = Here()};
    if (Sees('-') || !At(IsNameCharacter))
      Here().Fail("expected the name of a target, such as 'cpu'");
    entry.name = entry.tokens.emplace_back(TakeWhile(IsNameCharacter));
    std::set<std::string> keys;
    while (EndToken()) {
      const size_t start = next_;
      const Option& option = entry.options.emplace_back(ReadOption());
      if (!keys.insert(option.key).second) option.place.Fail("'" + option.key + "' is given twice");
      entry.tokens.push_back(Since(start));
    }
    return entry;
  }

  Option ReadOption() {
    Option option = {.place = Here()};
    if (!Take('-')) Here().Fail("expected an option, such as -key=value, or a comma before this");
    Take('-');
    if (Sees('-') || !At(IsNameCharacter)) Here().Fail("expected the name of an option");
    option.key = TakeWhile(IsNameCharacter);
    if (Take('=')) option.value = At(IsQuote) ? ReadQuoted() : ReadBare();
    return option;
  }

  std::string_view ReadQuoted() {
    const Place opening = Here();
    const char quote = text_[next_++];
    const std::string_view value = TakeWhile([quote](char c) { return c != quote; });
    if (!Take(quote)) opening.Fail("this quote is not closed");
    return value;
  }

  // A comma belongs to the value if more of that follows at once.
  std::string_view ReadBare() {
    const size_t start = next_;
    while (At(IsValueCharacter) || (Sees(',') && At(IsValueCharacter, 1))) ++next_;
    if (next_ == start) Here().Fail("expected a value after '='");
    if (At(IsQuote)) Here().Fail("a quote must enclose the whole value");
    return Since(start);
  }

  const std::string_view text_;
  size_t next_ = 0;
};

std::string Quoted(const std::string& value) {
  const auto is_bare = [](char c) { return IsValueCharacter(c) || c == ','; };
  if (!value.empty() && std::ranges::all_of(value, is_bare) && !value.ends_with(',') &&
      value.find(",,") == std::string::npos)
    return value;
  const char quote = value.find('"') == std::string::npos ? '"' : '\'';
  return quote + value + quote;
}

}  // namespace

// The text is shown round the place, with a mark under it.
void Place::Fail(const std::string& message) const {
  constexpr size_t kContext = 40;
  if (text.data() == nullptr)
    throw StatusError({StatusCode::kInvalidArgument, "invalid target: " + message});
  const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
  const auto boundary = [&](size_t at) {
    while (at < text.size() && !starts_character(text[at])) ++at;
    return std::min(at, text.size());
  };
  const size_t first = boundary(offset - std::min(offset, kContext));
  std::string shown(text.substr(first, boundary(offset + kContext) - first));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, ' ');
  const auto count = [&](size_t from) {
    return std::ranges::count_if(text.substr(from, offset - from), starts_character);
  };
  throw StatusError({StatusCode::kInvalidArgument,
                     "invalid target, at column " + std::to_string(count(0) + 1) + ": " + message +
                         "\n  " + shown + "\n  " + std::string(count(first), ' ') + "^"});
}

std::vector<Entry> ReadEntries(std::string_view text) {
  return Reader(text.data() != nullptr ? text : "").Run();
}

TargetOptions Untyped(const Entry& entry) {
  TargetOptions options;
  for (const Option& option : entry.options)
    options[option.key] = option.value ? TargetValue(*option.value) : TargetValue(true);
  return options;
}

void CheckWritable(const Option& option) {
  if (option.key.empty() || option.key[0] == '-' ||
      !std::ranges::all_of(option.key, IsNameCharacter))
    option.place.Fail("'" + option.key + "' is not the name of an option");
  const std::string value = option.value.value_or("");
  if (ValidLength(value) != value.size())
    option.place.Fail("the value of '" + option.key + "' is not UTF-8");
  if (value.find('"') != std::string::npos && value.find('\'') != std::string::npos)
    option.place.Fail("the value of '" + option.key + "' has both kinds of quote");
}

std::string WriteEntry(std::string_view name, const TargetOptions& options) {
  std::string text(name);
  for (const auto& [key, value] : options) {
    if (const auto* flag = std::get_if<bool>(&value)) {
      text += *flag ? " --" + key : " -" + key + "=false";
    } else if (const auto* number = std::get_if<int64_t>(&value)) {
      text += " -" + key + "=" + std::to_string(*number);
    } else if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
      text += " -" + key + "=" + Quoted(llvm::join(*list, ","));
    } else {
      text += " -" + key + "=" + Quoted(std::get<std::string>(value));
    }
  }
  return text;
}

}  // namespace target

Result<std::vector<std::string>> TokenizeTarget(std::string_view text) {
  return target::Caught([text] {
    std::vector<std::string> tokens;
    for (const target::Entry& entry : target::ReadEntries(text)) {
      if (!tokens.empty()) tokens.emplace_back(",");
      tokens.insert(tokens.end(), entry.tokens.begin(), entry.tokens.end());
    }
    return tokens;
  });
}

Result<std::vector<TargetEntry>> ParseTargetEntries(std::string_view text) {
  return target::Caught([text] {
    std::vector<TargetEntry> entries;
    for (const target::Entry& entry : target::ReadEntries(text)) {
      entries.push_back({entry.name, Untyped(entry), llvm::join(entry.tokens, " "),
                         target::FindKind(entry.name) != nullptr});
    }
    return entries;
  });
}

}  // namespace weft
