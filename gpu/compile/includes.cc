#include "weft/gpu/compile/includes.h"

#include <algorithm>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace weft::gpu {
namespace {

namespace fs = std::filesystem;

bool MayReadFiles(std::string_view option) {
  return absl::StripLeadingAsciiWhitespace(option).starts_with("-I") ||
         absl::StrContains(option, "include") || absl::StrContains(option, "pch");
}

// Whether a word after `text` could be a directive's name. '#' has two other spellings, and a
// comment may come between.
bool MayEndInHash(std::string_view text) {
  text = absl::StripTrailingAsciiWhitespace(text);
  return text.ends_with('#') || text.ends_with("%:") || text.ends_with("?\?=") ||
         text.ends_with("*/");
}

// The file that the `<x>` at the start of `text` names.
std::optional<fs::path> FindHeader(std::span<const fs::path> folders, std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  if (!absl::ConsumePrefix(&text, "<")) return std::nullopt;
  const std::string_view name = text.substr(0, text.find('>'));
  if (name.starts_with('/') || absl::StrContains(name, "..")) return std::nullopt;
  for (const fs::path& folder : folders) {
    if (std::error_code absent; fs::is_regular_file(folder / name, absent)) return folder / name;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::vector<fs::path>> IncludesWithin(std::span<const fs::path> folders,
                                                    std::string_view code,
                                                    std::span<const std::string> options) {
  const std::string joined = absl::StrReplaceAll(code, {{"\\\n", ""}});
  const std::string_view text = joined;
  if (std::ranges::any_of(options, &MayReadFiles) || absl::StrContains(text, "__has_include"))
    return std::nullopt;
  std::vector<fs::path> headers;
  for (const std::string_view word : {"include", "import", "embed"}) {
    for (size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1)) {
      if (!MayEndInHash(text.substr(0, at))) continue;
      const std::optional<fs::path> header = FindHeader(folders, text.substr(at + word.size()));
      if (!header) return std::nullopt;
      headers.push_back(*header);
    }
  }
  return headers;
}

}  // namespace weft::gpu
