#include "weft/host_context/plugin/elf_check.h"

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <fstream>
#include <string>
#include <system_error>

namespace weft {
namespace {

template <typename T>
bool ReadAt(std::ifstream& file, uint64_t offset, T& record) {
  file.seekg(static_cast<std::streamoff>(offset));
  return !file.read(reinterpret_cast<char*>(&record), sizeof(record)).fail();
}

}  // namespace

Status CheckSegmentsFit(const std::filesystem::path& path) {
  std::error_code not_a_file;
  const uint64_t size = std::filesystem::file_size(path, not_a_file);
  if (not_a_file) return {};
  std::ifstream file(path, std::ios::binary);
  Elf64_Ehdr header{};
  if (!ReadAt(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phentsize != sizeof(Elf64_Phdr)) {
    return {};
  }
  for (uint64_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    if (!ReadAt(file, header.e_phoff + (i * sizeof(segment)), segment) ||
        (segment.p_type == PT_LOAD &&
         (segment.p_offset > size || segment.p_filesz > size - segment.p_offset))) {
      return {StatusCode::kInvalidArgument,
              "the file is cut short: its headers describe more than its " + std::to_string(size) +
                  " bytes; copy or build it again"};
    }
  }
  return {};
}

}  // namespace weft
