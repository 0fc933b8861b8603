// Shows errors as a compiler does: the place and message, the source line, and a caret.
#ifndef WEFT_TOOLS_COMMON_ERROR_PRINTER_H_
#define WEFT_TOOLS_COMMON_ERROR_PRINTER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "weft/status.h"
#include "weft/tools/common/files.h"

namespace weft::tools {

// `status`, at `place` unless it has a place of its own.
inline Status OrAt(const Status& status, const Location& place) {
  const bool has_place = !status.location().value_or(Location()).file.empty();
  return has_place ? status : status.At(place);
}

// Thread safety: every method may be called from any thread.
class ErrorPrinter {
 public:
  // `tool` opens the errors that have no place.
  explicit ErrorPrinter(std::string tool) : tool_(std::move(tool)) {}

  // Gives the text of a file that may not be readable again, such as stdin. Other files are read
  // when an error points into them.
  void AddSource(InputFile source);

  // The text for `status` and each error behind it, leaving out those that were formatted before:
  // a failure reaches the tools both as a diagnostic and as a result, and a loop repeats it. One
  // that
  // concerns the whole process, such as a missing driver, is given only at its first place.
  std::string Format(const Status& status);

  // Prints that text on stderr, after what has been printed on stdout.
  void Report(const Status& status);

  // The same form, for something that is not an error of its own.
  std::string FormatNote(const Location& place, std::string_view message);

  bool has_errors() const { return has_errors_; }

 private:
  struct Source {
    std::string text;
    std::vector<size_t> line_starts;  // Filled on first use.
  };

  std::string Heading(const Location& place, std::string_view severity,
                      std::string_view message) const;
  std::string ExcerptAt(const Location& place);
  std::optional<std::string_view> FindLine(std::string_view file, uint32_t line);

  const std::string tool_;
  std::atomic<bool> has_errors_ = false;
  std::mutex mutex_;
  std::map<std::string, Source, std::less<>> sources_;
  std::unordered_set<std::string> shown_;
};

}  // namespace weft::tools

#endif  // WEFT_TOOLS_COMMON_ERROR_PRINTER_H_
