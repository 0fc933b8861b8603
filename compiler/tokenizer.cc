#include "weft/compiler/tokenizer.h"

#include <algorithm>
#include <new>

#include "llvm/ADT/StringExtras.h"

namespace weft {
namespace {

bool IsWordCharacter(char c) { return llvm::isAlnum(c) || c == '_' || c == '$' || c == '.'; }
bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

}  // namespace

std::unique_ptr<llvm::MemoryBuffer> CopyForMlir(std::string_view text, std::string_view name) {
  auto copy = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(text.size(), name);
  if (!copy) throw std::bad_alloc();
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::ranges::replace_copy(text, copy->getBufferStart(), line_end, '\n');
  return copy;
}

Token Tokenizer::Next() {
  const bool starts_line = SkipSpace();
  const size_t begin = next_;
  const size_t depth = open_.size();
  const Token::Kind kind = next_ == text_.size() ? Token::Kind::kEnd : Scan();
  return {kind, text_.substr(begin, next_ - begin), std::min(depth, open_.size()), starts_line};
}

// Returns whether it passed the end of a line.
bool Tokenizer::SkipSpace() {
  bool new_line = false;
  while (next_ < text_.size()) {
    const char c = text_[next_];
    if (c == '/' && text_.substr(next_).starts_with("//")) {
      while (next_ < text_.size() && !IsLineEnd(text_[next_])) ++next_;
    } else if (c == ' ' || c == '\t' || c == '\0' || IsLineEnd(c)) {
      new_line |= c == '\n';
      ++next_;
    } else {
      break;
    }
  }
  return new_line;
}

// Starts after the opening quote.
void Tokenizer::SkipString() {
  while (next_ < text_.size()) {
    const char c = text_[next_++];
    if (c == '"') return;
    if (c == '\\' && next_ < text_.size()) ++next_;
  }
}

// Starts after the '%', '#', '!' or '^'.
void Tokenizer::SkipName() {
  if (llvm::isDigit(Peek())) {
    while (llvm::isDigit(Peek())) ++next_;
  } else {
    while (IsWordCharacter(Peek()) || Peek() == '-') ++next_;
  }
}

// The <...> of a dialect's type or attribute, in which MLIR knows no comments and does not recurse.
void Tokenizer::SkipDialectBody() {
  size_t depth = 0;
  do {
    const char c = text_[next_++];
    if (c == '"') SkipString();
    if (c == '-' && Peek() == '>') ++next_;
    if (c == '<') ++depth;
    if (c == '>') --depth;
  } while (depth != 0 && next_ < text_.size());
}

void Tokenizer::Close(char bracket) {
  // An affine set has the operators "<=" and ">=".
  if (bracket == '>' && !open_.ends_with('<')) return;
  while (bracket != '>' && open_.ends_with('<')) open_.pop_back();
  if (!open_.empty()) open_.pop_back();
}

Token::Kind Tokenizer::Scan() {
  const char c = text_[next_++];
  switch (c) {
    case '"':
      SkipString();
      return Token::Kind::kString;
    case '%':
      SkipName();
      return Token::Kind::kValue;
    case '^':
      SkipName();
      return Token::Kind::kWord;
    case '#':
    case '!':
      SkipName();
      if (Peek() != '<') return Token::Kind::kAlias;
      SkipDialectBody();
      return Token::Kind::kOther;
    case '-':
      if (Peek() == '>') ++next_;
      return Token::Kind::kOther;
    case '(':
    case '[':
    case '{':
    case '<':
      open_.push_back(c);
      return Token::Kind::kOther;
    case ')':
    case ']':
    case '}':
    case '>':
      Close(c);
      return Token::Kind::kOther;
    default:
      if (c != '@' && !IsWordCharacter(c)) return Token::Kind::kOther;
      while (IsWordCharacter(Peek())) ++next_;
      return Token::Kind::kWord;
  }
}

}  // namespace weft
