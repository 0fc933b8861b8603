#include "weft/tools/cli/output_files.h"

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace weft::tools {
namespace {

// A file name may have 255 bytes. This leaves room for the endings.
constexpr size_t kLongestStem = 230;

std::string Escape(std::string_view name) {
  std::string stem;
  for (const unsigned char byte : name) {
    const bool continues_character = (byte & 0xc0) == 0x80;
    if (stem.size() >= kLongestStem + (continues_character ? 3 : 0)) break;
    if (byte == '/' || absl::ascii_iscntrl(byte)) {
      stem += absl::AsciiStrToUpper(absl::StrCat("%", absl::Hex(byte, absl::kZeroPad2)));
    } else {
      stem += static_cast<char>(byte);
    }
  }
  return stem;
}

}  // namespace

std::vector<std::string> OutputFileNames(std::span<const std::string> names) {
  std::vector<std::string> files(names.size());
  std::set<std::string> taken;
  for (size_t i = 0; i < names.size(); ++i) {
    if (Escape(names[i]) == names[i] && taken.insert(names[i]).second) files[i] = names[i] + ".npy";
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (!files[i].empty()) continue;
    const std::string escaped = Escape(names[i]);
    std::string stem = escaped;
    for (size_t mark = i; !taken.insert(stem).second; mark += names.size())
      stem = absl::StrCat(escaped, "~", mark);
    files[i] = stem + ".npy";
  }
  return files;
}

}  // namespace weft::tools
