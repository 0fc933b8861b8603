#include "weft/compiler/text_limits.h"

#include <algorithm>
#include <utility>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"
#include "weft/compiler/tokenizer.h"

namespace weft {
namespace {

// An alias with the aliases in it written out.
struct Expansion {
  size_t depth = 0;
  size_t size = 0;
};

// Such as i10000, alone or at the end of "4xi10000". Each number of that type is stored in full.
bool IsHugeIntegerType(llvm::StringRef word) {
  constexpr size_t kHugeDigits = 5;
  llvm::StringRef rest = word.rtrim("0123456789");
  if (word.size() - rest.size() < kHugeDigits || !rest.consume_back("i")) return false;
  if (!rest.consume_back("s")) rest.consume_back("u");
  return rest.empty() || (rest.ends_with("x") && rest.ltrim("0123456789x").empty());
}

class LimitChecker {
 public:
  explicit LimitChecker(size_t text_size) : text_size_(text_size) {}

  // Returns which limit `token` passes, or nothing.
  std::string Check(const Token& token, const Token& next) {
    std::string problem = CheckSizes(token, next);
    if (problem.empty()) problem = CheckResultNumber(token);
    // MLIR 21 crashes on these.
    if (before_previous_.text == "array" && previous_.text == "<" &&
        (token.text == "index" || token.kind == Token::Kind::kAlias)) {
      problem = "expected an integer or float type, such as i64, for the array's elements";
    }
    before_previous_ = std::exchange(previous_, token);
    return problem;
  }

 private:
  std::string CheckSizes(const Token& token, const Token& next) {
    if (token.kind == Token::Kind::kWord) {
      if (token.text.size() > kMaxWordLength) {
        return Limit("a number or name is longer than ", kMaxWordLength, " characters");
      }
      if (IsHugeIntegerType(token.text)) return "an integer type is wider than 9999 bits";
    }
    if (CountAffineTokens(token) > kMaxAffineTokens) {
      return Limit("an affine map or set is longer than ", kMaxAffineTokens, " tokens");
    }
    const Expansion expansion = Expand(token, next);
    if (expansion.depth > kMaxTextDepth) {
      return Limit("brackets and aliases nest more than ", kMaxTextDepth, " deep");
    }
    if (defining_ == nullptr) return "";
    defining_->depth = std::max(defining_->depth, expansion.depth);
    defining_->size += expansion.size;
    if (defining_->size <= text_size_ + kMaxAliasGrowth) return "";
    return Limit("an alias stands for more than ", text_size_ + kMaxAliasGrowth, " bytes");
  }

  // At `%name#N`, MLIR makes room for N values before it looks whether they exist.
  std::string CheckResultNumber(const Token& token) {
    constexpr size_t kHarmless = 16;
    llvm::StringRef digits = token.text;
    size_t number = 0;
    if (before_previous_.kind == Token::Kind::kValue && previous_.text == ":") {
      if (!llvm::to_integer(digits, number, 10)) return "";
      size_t& size = group_sizes_[before_previous_.text];
      size = std::max(size, std::min(number, text_size_));
    } else if (previous_.kind == Token::Kind::kValue && digits.consume_front("#") &&
               llvm::to_integer(digits, number, 10) && number >= kHarmless &&
               number >= group_sizes_.lookup(previous_.text)) {
      return std::string(previous_.text) + " has no result " + std::string(token.text);
    }
    return "";
  }

  static std::string Limit(const char* before, size_t limit, const char* after) {
    return before + std::to_string(limit) + after;
  }

  size_t CountAffineTokens(const Token& token) {
    if (affine_tokens_ != 0 && (token.depth > affine_depth_ || token.text == "<")) {
      return ++affine_tokens_;
    }
    affine_depth_ = token.depth;
    affine_tokens_ = token.text == "affine_map" || token.text == "affine_set" ? 1 : 0;
    return affine_tokens_;
  }

  Expansion Expand(const Token& token, const Token& next) {
    const bool is_alias = token.kind == Token::Kind::kAlias;
    if (token.depth == 0) {
      if (is_alias && next.text == "=") {
        defining_ = &aliases_[token.text];
        return {};
      }
      if (StartsOp(token, next)) defining_ = nullptr;
    }
    const Expansion alias = is_alias ? aliases_.lookup(token.text) : Expansion();
    return {token.depth + alias.depth, std::max(token.text.size(), alias.size)};
  }

  static bool StartsOp(const Token& token, const Token& next) {
    if (token.kind == Token::Kind::kString) return next.text == "(";
    return token.text == "func.func" || token.text == "module";
  }

  const size_t text_size_;
  Token previous_;
  Token before_previous_;
  llvm::DenseMap<llvm::StringRef, size_t> group_sizes_;  // The largest N of each `%name:N`.
  llvm::DenseMap<llvm::StringRef, Expansion> aliases_;
  Expansion* defining_ = nullptr;  // The alias whose definition is being read.
  size_t affine_depth_ = 0;
  size_t affine_tokens_ = 0;  // Zero outside an affine map or set.
};

}  // namespace

std::optional<PassedLimit> FindPassedLimit(std::string_view text) {
  LimitChecker checker(text.size());
  Tokenizer tokens(text);
  for (Token token = tokens.Next(); token.kind != Token::Kind::kEnd;) {
    const Token next = tokens.Next();
    if (std::string message = checker.Check(token, next); !message.empty()) {
      return PassedLimit{tokens.OffsetOf(token), std::move(message)};
    }
    token = next;
  }
  return std::nullopt;
}

}  // namespace weft
