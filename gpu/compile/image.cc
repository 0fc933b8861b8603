#include "weft/gpu/compile/image.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <sstream>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "weft/gpu/compile/digest.h"
#include "weft/gpu/compile/includes.h"
#include "weft/gpu/compile/nvrtc.h"
#include "weft/host_context/elf_check.h"
#include "weft/status.h"

namespace weft::gpu {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void Refuse(const ModuleSource& source, std::string_view reason) {
  throw StatusError(
      {StatusCode::kInvalidArgument, absl::StrCat("cannot load '", source.name, "': ", reason)});
}

std::string CheckedCubin(const ModuleSource& source) {
  std::string bytes(source.code);
  Elf64_Ehdr header{};
  if (bytes.size() >= sizeof(header)) std::memcpy(&header, bytes.data(), sizeof(header));
  if (!bytes.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_machine != EM_CUDA) {
    Refuse(source, "it does not start with the header of a cubin, which `nvcc -cubin` makes");
  }
  std::istringstream file(bytes);
  const Status fits = CheckElfFits(file, bytes.size(), ElfParts::kSegmentsAndSections);
  if (!fits.ok()) Refuse(source, fits.message());
  return bytes;
}

// The driver goes by these first bytes, and would trust the sizes that follow them.
bool StartsAsBinary(std::string_view code) {
  constexpr std::string_view kFatbinMagic = "\x50\xED\x55\xBA";
  return code.starts_with(ELFMAG) || code.starts_with(kFatbinMagic);
}

std::string CleanText(const ModuleSource& source) {
  std::string_view text = absl::StripPrefix(source.code, "\xEF\xBB\xBF");
  // NVRTC's own PTX ends with one.
  if (text.ends_with('\0')) text.remove_suffix(1);
  if (absl::StrContains(text, '\0') || StartsAsBinary(text)) {
    Refuse(source, "it is not UTF-8 text; save it as that, or give a cubin the format \"cubin\"");
  }
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
}

bool ChoosesArchitecture(std::string_view option) {
  return option.starts_with("-arch") || option.starts_with("--gpu-architecture");
}

// A GPU that is newer than NVRTC gets PTX, which its driver compiles.
std::string ArchitectureOption(const std::vector<int>& known, int architecture) {
  const auto newer = std::ranges::upper_bound(known, architecture);
  if (newer == known.begin()) {
    throw StatusError({StatusCode::kUnimplemented,
                       absl::StrCat("NVRTC cannot compile for sm_", architecture,
                                    ": the oldest GPU that it knows is sm_", known.front())});
  }
  return absl::StrCat(newer[-1] == architecture ? "-arch=sm_" : "-arch=compute_", newer[-1]);
}

// Changes when the file is replaced.
std::string Stamp(const fs::path& file) {
  std::error_code gone;
  return absl::StrCat(fs::file_size(file, gone), " ",
                      fs::last_write_time(file, gone).time_since_epoch().count(), " ",
                      file.native(), "\n");
}

}  // namespace

ImageRecipe::ImageRecipe(const ModuleSource& source, int architecture)
    : format_(source.format),
      code_(format_ == ModuleFormat::kCubin ? CheckedCubin(source) : CleanText(source)),
      name_(source.name),
      options_(source.options) {
  if (format_ == ModuleFormat::kCuda) {
    PlanCompilation(architecture);
  } else {
    key_ = Digest(std::array<std::string_view, 1>{code_});
  }
}

void ImageRecipe::PlanCompilation(int architecture) {
  const NvrtcInstallation& nvrtc = FindNvrtc();
  const auto headers = IncludesWithin(nvrtc.header_folders, code_, options_);
  if (std::ranges::none_of(options_, &ChoosesArchitecture))
    options_.push_back(ArchitectureOption(nvrtc.architectures, architecture));
  // NVRTC would keep a cache of its own, and change the whole process's stack limit while it runs.
  options_.insert(options_.begin(), {"--no-cache", "--modify-stack-limit=false"});
  for (const fs::path& folder : nvrtc.header_folders)
    options_.push_back("--include-path=" + folder.native());
  if (!headers) return;

  std::string toolkit = nvrtc.version + " " + Stamp(nvrtc.library);
  for (const fs::path& header : *headers) toolkit += Stamp(header);
  std::vector<std::string_view> parts = {toolkit, name_, code_};
  parts.insert(parts.end(), options_.begin(), options_.end());
  key_ = Digest(parts);
}

std::string ImageRecipe::Build(const DiskCache& cache) const {
  if (format_ != ModuleFormat::kCuda) return code_;
  if (key_) {
    if (std::optional<std::string> image = cache.Find(*key_)) return *std::move(image);
  }
  std::string image = RunNvrtc(code_, name_, options_);
  if (key_) cache.Store(*key_, image);
  return image;
}

}  // namespace weft::gpu
