#include "weft/cpp_tests/gpu/fake/kernels/image.h"

#include <cuda.h>
#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <string_view>

#include "weft/cpp_tests/gpu/fake/kernels/pattern.h"

namespace weft::fake_cuda {
namespace {

// A cubin with a source has this in the padding of its header, and the source after its tables.
constexpr std::string_view kCubinMark = "SRC";
constexpr size_t kCubinMarkOffset = EI_NIDENT - kCubinMark.size();
// PTX has it in a comment. In both it is in hexadecimal: the flags and the source, each with a
// null.
constexpr std::string_view kPtxMark = "\n// source: ";

constexpr int kNewestPtx = 90;

template <typename T>
T Read(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

bool IsElf(const char* bytes) { return std::strncmp(bytes, ELFMAG, SELFMAG) == 0; }

size_t EndOfTables(const Elf64_Ehdr& header) {
  return std::max(header.e_phoff + (header.e_phnum * sizeof(Elf64_Phdr)),
                  header.e_shoff + (header.e_shnum * sizeof(Elf64_Shdr)));
}

void ReadAttachment(std::string_view hexadecimal, Image& image) {
  std::string field;
  for (size_t i = 0; i + 1 < hexadecimal.size() && hexadecimal[i] != '\n'; i += 2) {
    const std::string digits(hexadecimal.substr(i, 2));
    if (const char byte = static_cast<char>(std::strtol(digits.c_str(), nullptr, 16))) {
      field += byte;
    } else {
      image.preprocessor_flags.push_back(std::move(field));
      field.clear();
    }
  }
  if (image.preprocessor_flags.empty()) return;
  image.source = std::move(image.preprocessor_flags.back());
  image.preprocessor_flags.pop_back();
}

// The section .nv.info.KERNEL is a list of records: a format, a tag, and a 16-bit value or size.
void ReadKernelRecords(std::string_view records, KernelInfo& kernel) {
  constexpr char kHasPayload = 4;
  constexpr char kMaxThreads = 0x05, kParameter = 0x17, kLargeParameter = 0x45;
  for (size_t at = 0; at + 4 <= records.size(); at += 4) {
    if (records[at] != kHasPayload) continue;
    const char tag = records[at + 1];
    const char* payload = records.data() + at + 4;
    at += Read<uint16_t>(payload - 2);
    if (tag == kMaxThreads) {
      const auto block = Read<Extent>(payload);
      kernel.max_threads = block.x * block.y * block.z;
    } else if (tag == kParameter || tag == kLargeParameter) {
      const size_t index = Read<uint16_t>(payload + 4);
      const auto size = Read<uint32_t>(payload + 8);
      kernel.parameters.resize(std::max(kernel.parameters.size(), index + 1));
      kernel.parameters[index] = {Read<uint16_t>(payload + 6),
                                  tag == kParameter ? size >> 18 : size & 0xffff};
    }
  }
}

Image ReadCubin(const char* bytes, int architecture) {
  const auto header = Read<Elf64_Ehdr>(bytes);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_CUDA ||
      header.e_type != ET_EXEC)
    throw BadImage{CUDA_ERROR_INVALID_IMAGE};
  const int built_for = header.e_flags >> (header.e_ident[EI_ABIVERSION] < 8 ? 0 : 8) & 0xff;
  if (built_for / 10 != architecture / 10 || built_for > architecture)
    throw BadImage{CUDA_ERROR_NO_BINARY_FOR_GPU};

  const auto section_at = [&](size_t index) {
    return Read<Elf64_Shdr>(bytes + header.e_shoff + (index * sizeof(Elf64_Shdr)));
  };
  std::map<std::string, Elf64_Shdr> sections;
  for (size_t i = 0; i < header.e_shnum; ++i)
    sections[bytes + section_at(header.e_shstrndx).sh_offset + section_at(i).sh_name] =
        section_at(i);

  constexpr unsigned char kIsKernel = 0x10;
  constexpr size_t kReservedSharedBytes = 1024;
  Image image;
  const Elf64_Shdr symbols = sections[".symtab"];
  for (size_t at = 0; at < symbols.sh_size; at += sizeof(Elf64_Sym)) {
    const auto symbol = Read<Elf64_Sym>(bytes + symbols.sh_offset + at);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || (symbol.st_other & kIsKernel) == 0) continue;
    KernelInfo kernel = {bytes + section_at(symbols.sh_link).sh_offset + symbol.st_name};
    const Elf64_Shdr records = sections[".nv.info." + kernel.name];
    ReadKernelRecords({bytes + records.sh_offset, records.sh_size}, kernel);
    const size_t shared = sections[".nv.shared." + kernel.name].sh_size;
    kernel.shared_bytes = shared - std::min(shared, kReservedSharedBytes);
    image.kernels.push_back(std::move(kernel));
  }
  if (std::string_view(bytes + kCubinMarkOffset, kCubinMark.size()) == kCubinMark)
    ReadAttachment(bytes + EndOfTables(header), image);
  return image;
}

size_t Number(std::string_view digits, size_t otherwise = 0) {
  return digits.empty() ? otherwise : std::strtoull(std::string(digits).c_str(), nullptr, 10);
}

// The variables of one state space, laid out in order.
std::vector<Parameter> Declarations(const std::string& space, std::string_view text) {
  const std::string pattern =
      R"(\.)" + space + R"(\s+(\.align\s+([0-9]+)\s+)?\.[bfsu]([0-9]+)[^,;[]*(\[([0-9]+)\])?)";
  std::vector<Parameter> variables;
  size_t end = 0;
  for (const Match& match : FindAll(pattern.c_str(), text)) {
    const size_t element = Number(match[3]) / 8;
    const size_t alignment = std::max<size_t>(Number(match[2], element), 1);
    variables.push_back(
        {(end + alignment - 1) / alignment * alignment, element * Number(match[5], 1)});
    end = variables.back().offset + variables.back().size;
  }
  return variables;
}

// It reads the declarations, and does not check the instructions.
Image ReadPtx(std::string_view text, int architecture) {
  Image image;
  if (const size_t mark = text.rfind(kPtxMark); mark != std::string_view::npos) {
    ReadAttachment(text.substr(mark + kPtxMark.size()), image);
    text = text.substr(0, mark);
  }
  const auto version = FindAll(R"(\.version\s+([0-9]+)\.([0-9]))", text);
  if (version.empty()) throw BadImage{CUDA_ERROR_INVALID_IMAGE};
  if ((Number(version[0][1]) * 10) + Number(version[0][2]) > kNewestPtx)
    throw BadImage{CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "fatal: unsupported .version"};
  const auto target = FindAll(R"(\.target\s+sm_([0-9]+))", text);
  if (target.empty() || std::ranges::count(text, '{') != std::ranges::count(text, '}'))
    throw BadImage{CUDA_ERROR_INVALID_PTX, "fatal: syntax error"};
  if (Number(target[0][1]) > static_cast<size_t>(architecture))
    throw BadImage{CUDA_ERROR_INVALID_PTX, "fatal: the .target is newer than the GPU"};

  for (const Match& entry : FindAll(R"(\.entry\s+([[:alnum:]_$]+)([^{]*))", text)) {
    KernelInfo kernel = {std::string(entry[1]), Declarations("param", entry[2])};
    for (const Match& block :
         FindAll(R"(\.maxntid\s+([0-9]+)[, ]*([0-9]*)[, ]*([0-9]*))", entry[2]))
      kernel.max_threads = Number(block[1]) * Number(block[2], 1) * Number(block[3], 1);
    const std::string_view rest(entry[0].end(), text.end());
    for (const auto& [offset, size] : Declarations("shared", rest.substr(0, rest.find("\n}"))))
      kernel.shared_bytes = offset + size;
    image.kernels.push_back(std::move(kernel));
  }
  return image;
}

}  // namespace

Image ReadImage(const char* bytes, int architecture) {
  return IsElf(bytes) ? ReadCubin(bytes, architecture) : ReadPtx(bytes, architecture);
}

void AttachSource(std::string& image, const std::string& source,
                  const std::vector<std::string>& preprocessor_flags) {
  if (IsElf(image.c_str())) {
    image.replace(kCubinMarkOffset, kCubinMark.size(), kCubinMark);
    image.resize(EndOfTables(Read<Elf64_Ehdr>(image.data())));
  } else {
    image.pop_back();
    image += kPtxMark;
  }
  std::string fields;
  for (const std::string& flag : preprocessor_flags) fields += flag + '\0';
  for (const unsigned char byte : fields + source + '\0')
    image += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  image += {'\n', '\0'};
}

}  // namespace weft::fake_cuda
