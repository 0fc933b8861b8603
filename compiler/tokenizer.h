// Finds the shape of MLIR text without parsing it. It takes any bytes, in linear time, and agrees
// with MLIR's lexer on where brackets, strings and comments are up to the first syntax error.
#ifndef WEFT_COMPILER_TOKENIZER_H_
#define WEFT_COMPILER_TOKENIZER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "llvm/Support/MemoryBuffer.h"

namespace weft {

constexpr std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

constexpr bool IsUtf16(std::string_view text) {
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
}
inline constexpr std::string_view kUtf16Message = "the text is UTF-16; save it as UTF-8";

// A copy that ends in a null character, as MLIR's lexer needs. MLIR counts lines by LF, so in a
// text that has none, each CR becomes one.
std::unique_ptr<llvm::MemoryBuffer> CopyForMlir(std::string_view text, std::string_view name);

struct Token {
  enum class Kind : uint8_t {
    kEnd,
    kValue,  // %name
    kAlias,  // #name or !name, which may also be a dialect's attribute or type.
    kWord,   // An identifier, a symbol or a number.
    kString,
    kOther,
  };

  Kind kind = Kind::kEnd;
  std::string_view text;
  size_t depth = 0;  // How many brackets are around it. A bracket is outside its own pair.
  bool starts_line = false;
};

class Tokenizer {
 public:
  explicit Tokenizer(std::string_view text) : text_(text) {}

  Token Next();

  size_t OffsetOf(const Token& token) const { return token.text.data() - text_.data(); }

 private:
  char Peek() const { return next_ < text_.size() ? text_[next_] : '\0'; }
  bool SkipSpace();
  void SkipString();
  void SkipName();
  void SkipDialectBody();
  Token::Kind Scan();
  void Close(char bracket);

  std::string_view text_;
  size_t next_ = 0;
  std::string open_;  // The brackets around `next_`.
};

}  // namespace weft

#endif  // WEFT_COMPILER_TOKENIZER_H_
