// The text of a target string, with the place of each part. Everything here throws StatusError.
#ifndef WEFT_COMPILER_TARGET_SYNTAX_H_
#define WEFT_COMPILER_TARGET_SYNTAX_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/target.h"

namespace weft::target {

// Of the text, or of a JSON file.
inline constexpr size_t kMaxBytes = 64 << 10;

// Where something was written. With no text, it was given in another way.
struct Place {
  [[noreturn]] void Fail(const std::string& message) const;

  std::string_view text = {};
  size_t offset = 0;
};

struct Option {
  std::string key;
  std::optional<std::string> value;  // Nothing for a flag.
  Place place = {};
};

struct Entry {
  std::string name;
  Place place = {};
  std::vector<Option> options = {};
  std::vector<std::string_view> tokens = {};
};

// There is at least one.
std::vector<Entry> ReadEntries(std::string_view text);

// As strings, and true for each flag.
TargetOptions Untyped(const Entry& entry);

// Text that ReadEntries turns back into the entry.
std::string WriteEntry(std::string_view name, const TargetOptions& options);
// Fails unless text could hold it.
void CheckWritable(const Option& option);

// Calls `body`, and gives its value or its exception's error.
template <typename F>
auto Caught(F body) {
  return internal::Caught([&] { return Result<decltype(body())>(body()); });
}

}  // namespace weft::target

#endif  // WEFT_COMPILER_TARGET_SYNTAX_H_
