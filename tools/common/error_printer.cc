#include "weft/tools/common/error_printer.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "weft/tools/common/text.h"

namespace weft::tools {
namespace {

// A longer line is cut to about this many bytes around the caret.
constexpr size_t kMaxExcerptBytes = 160;
constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool ContinuesCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// The line, and under it a caret at the byte `column`, counted from 1.
std::string Excerpt(std::string_view line, uint32_t column) {
  const size_t caret = std::min<size_t>(std::max(column, 1U) - 1, line.size());
  size_t begin = 0;
  size_t end = line.size();
  if (line.size() > kMaxExcerptBytes) {
    begin = caret - std::min(caret, kMaxExcerptBytes / 2);
    end = std::min(end, begin + kMaxExcerptBytes);
    while (begin < caret && ContinuesCharacter(line[begin])) ++begin;
    while (end > caret && end < line.size() && ContinuesCharacter(line[end])) --end;
  }

  std::string text(begin > 0 ? kEllipsis : "");
  std::string indent(text.size(), ' ');
  text += Printable(line.substr(begin, end - begin));
  if (end < line.size()) text += kEllipsis;
  for (const char byte : line.substr(begin, caret - begin)) {
    if (!ContinuesCharacter(byte)) indent += byte == '\t' ? '\t' : ' ';
  }
  return text + "\n" + indent + "^\n";
}

std::vector<size_t> FindLineStarts(std::string_view text) {
  std::vector<size_t> starts = {text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0};
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  for (size_t end = text.find(line_end); end != std::string_view::npos;
       end = text.find(line_end, end + 1)) {
    starts.push_back(end + 1);
  }
  starts.push_back(text.size() + 1);
  return starts;
}

// A missing library or a GPU's fault fails op after op, and none of them is its cause.
bool ConcernsTheProcess(const Status& error) {
  return error.code() == StatusCode::kUnavailable ||
         (error.code() == StatusCode::kInternal &&
          absl::StrContains(error.message(), "CUDA_ERROR_"));
}

}  // namespace

void ErrorPrinter::AddSource(InputFile source) {
  const std::scoped_lock lock(mutex_);
  sources_[source.name] = {.text = std::move(source.contents)};
}

std::string ErrorPrinter::Format(const Status& status) {
  const std::scoped_lock lock(mutex_);
  std::string text;
  for (Status error = status; !error.ok(); error = error.next()) {
    has_errors_ = true;
    if (ConcernsTheProcess(error) && !shown_.emplace(error.message()).second) continue;
    const Location place = error.location().value_or(Location());
    const auto [heading, is_new] = shown_.insert(Heading(place, "error", error.message()));
    if (is_new) text += *heading + ExcerptAt(place);
  }
  return text;
}

std::string ErrorPrinter::FormatNote(const Location& place, std::string_view message) {
  const std::scoped_lock lock(mutex_);
  return Heading(place, "note", message) + ExcerptAt(place);
}

void ErrorPrinter::Report(const Status& status) {
  if (const std::string text = Format(status); !text.empty()) PrintToStderr(text);
}

std::string ErrorPrinter::Heading(const Location& place, std::string_view severity,
                                  std::string_view message) const {
  return Printable(absl::StrCat(FormatPlace(place, tool_), ": ", severity, ": ", message, "\n"));
}

std::string ErrorPrinter::ExcerptAt(const Location& place) {
  const std::optional<std::string_view> line = FindLine(place.file, place.line);
  return line ? Excerpt(*line, place.column) : "";
}

std::optional<std::string_view> ErrorPrinter::FindLine(std::string_view file, uint32_t line) {
  if (line == 0) return std::nullopt;
  const auto [entry, is_new] = sources_.try_emplace(std::string(file));
  Source& source = entry->second;
  if (is_new) source.text = ReadIfRegular(entry->first);
  if (source.line_starts.empty()) source.line_starts = FindLineStarts(source.text);
  if (source.text.empty() || line >= source.line_starts.size()) return std::nullopt;

  const size_t begin = source.line_starts[line - 1];
  std::string_view text =
      std::string_view(source.text).substr(begin, source.line_starts[line] - 1 - begin);
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text;
}

}  // namespace weft::tools
