// Attributes as users write them: a JSON object of scalars and lists of scalars, in which keys and
// words need no quotes, and # or // starts a comment.
#ifndef WEFT_COMPILER_GRAPH_ATTRIBUTE_TEXT_H_
#define WEFT_COMPILER_GRAPH_ATTRIBUTE_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/types.h"

namespace weft::graph {

// Every error is a StatusError that shows the text, with a caret under the cause.
class AttributeText {
 public:
  struct Value {
    enum class Kind : uint8_t { kWord, kQuoted, kList };
    Kind kind = Kind::kWord;
    size_t offset = 0;
    std::string text;
    std::vector<Value> items;
  };
  struct Entry {
    Value key;
    Value value;
  };

  // Blank text has no entries.
  explicit AttributeText(std::string_view text);

  const std::vector<Entry>& entries() const { return entries_; }
  // Null if there is none.
  const Value* Find(std::string_view key) const;
  void RequireKeysAmong(std::span<const std::string_view> keys) const;

  int64_t ToInteger(const Value& value) const;
  uint64_t ToUnsigned(const Value& value) const;
  double ToFloat(const Value& value) const;
  bool ToBool(const Value& value) const;
  const std::string& ToString(const Value& value) const;
  const std::vector<Value>& ToList(const Value& value) const;
  std::vector<int64_t> ToIntegers(const Value& value) const;
  // The position of one of `names`, given as that name or as the position.
  size_t ToChoice(const Value& value, std::span<const std::string_view> names) const;
  // From "f32", "float", "float_type" or 2.
  DType ToType(const Value& value) const;

  [[noreturn]] void FailAt(size_t offset, std::string_view message) const;

 private:
  class Parser;
  template <typename Number>
  Number ToNumber(const Value& value, std::string_view wanted) const;

  std::string text_;
  std::vector<Entry> entries_;
};

}  // namespace weft::graph

#endif  // WEFT_COMPILER_GRAPH_ATTRIBUTE_TEXT_H_
