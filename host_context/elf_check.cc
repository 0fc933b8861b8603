#include "weft/host_context/elf_check.h"

#include <elf.h>

#include <cstring>
#include <string>

namespace weft {
namespace {

class ElfFile {
 public:
  ElfFile(std::istream& file, uint64_t size) : file_(file), size_(size) {}

  bool ReadHeader() {
    return Read(0, 0, header_) && std::memcmp(header_.e_ident, ELFMAG, SELFMAG) == 0 &&
           header_.e_ident[EI_CLASS] == ELFCLASS64;
  }

  bool SegmentsFit() const {
    if (header_.e_phnum != 0 && header_.e_phentsize != sizeof(Elf64_Phdr)) return false;
    for (uint64_t i = 0; i < header_.e_phnum; ++i) {
      Elf64_Phdr segment{};
      if (!Read(header_.e_phoff, i, segment) ||
          (segment.p_type == PT_LOAD && !Holds(segment.p_offset, segment.p_filesz)))
        return false;
    }
    return true;
  }

  bool SectionsFit() const {
    Elf64_Shdr first{};
    if (header_.e_shentsize != sizeof(first) || !Read(header_.e_shoff, 0, first)) return false;
    // Numbers that are too large for the header are in the first section.
    const uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
    const uint64_t names_at = header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link;
    Elf64_Shdr names{};
    if (names_at >= count || !Read(header_.e_shoff, names_at, names)) return false;
    for (uint64_t i = 1; i < count; ++i) {
      Elf64_Shdr section{};
      if (!Read(header_.e_shoff, i, section) || section.sh_name >= names.sh_size ||
          section.sh_link >= count ||
          (HasContents(section) && !Holds(section.sh_offset, section.sh_size)))
        return false;
    }
    return true;
  }

 private:
  // A cubin has types of its own for uninitialised variables and shared memory.
  static bool HasContents(const Elf64_Shdr& section) {
    return section.sh_type != SHT_NOBITS &&
           (section.sh_type < SHT_LOPROC || (section.sh_flags & SHF_WRITE) == 0);
  }

  bool Holds(uint64_t offset, uint64_t size) const {
    return offset <= size_ && size <= size_ - offset;
  }

  template <typename T>
  bool Read(uint64_t table, uint64_t index, T& record) const {
    if (!Holds(table, (index + 1) * sizeof(T))) return false;
    file_.seekg(static_cast<std::streamoff>(table + (index * sizeof(T))));
    return !file_.read(reinterpret_cast<char*>(&record), sizeof(T)).fail();
  }

  std::istream& file_;
  const uint64_t size_;
  Elf64_Ehdr header_{};
};

}  // namespace

Status CheckElfFits(std::istream& file, uint64_t size, ElfParts parts) {
  ElfFile elf(file, size);
  if (!elf.ReadHeader() ||
      (elf.SegmentsFit() && (parts == ElfParts::kSegments || elf.SectionsFit())))
    return {};
  return {StatusCode::kInvalidArgument,
          "the file is cut short or damaged: its headers do not fit its " + std::to_string(size) +
              " bytes; copy or build it again"};
}

}  // namespace weft
