#include "weft/gpu/compile/nvrtc.h"

#include <dlfcn.h>
#include <nvrtc.h>

#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "weft/gpu/driver/library.h"

#define WEFT_NVRTC_FUNCTIONS(X) \
  X(nvrtcCompileProgram)        \
  X(nvrtcCreateProgram)         \
  X(nvrtcDestroyProgram)        \
  X(nvrtcGetCUBIN)              \
  X(nvrtcGetCUBINSize)          \
  X(nvrtcGetErrorString)        \
  X(nvrtcGetNumSupportedArchs)  \
  X(nvrtcGetPTX)                \
  X(nvrtcGetPTXSize)            \
  X(nvrtcGetProgramLog)         \
  X(nvrtcGetProgramLogSize)     \
  X(nvrtcGetSupportedArchs)     \
  X(nvrtcVersion)

namespace weft::gpu {
namespace {

namespace fs = std::filesystem;

StatusCode CodeOf(nvrtcResult result) {
  switch (result) {
    case NVRTC_ERROR_OUT_OF_MEMORY:
      return StatusCode::kResourceExhausted;
    case NVRTC_ERROR_COMPILATION:
    case NVRTC_ERROR_INVALID_OPTION:
    case NVRTC_ERROR_INVALID_INPUT:
      return StatusCode::kInvalidArgument;
    default:
      return StatusCode::kInternal;
  }
}

struct Nvrtc {
  WEFT_NVRTC_FUNCTIONS(WEFT_DECLARE_FUNCTION)
  NvrtcInstallation installation;

  void Check(nvrtcResult result) const {
    if (result == NVRTC_SUCCESS) return;
    throw StatusError(
        {CodeOf(result), absl::StrCat("NVRTC failed with ", nvrtcGetErrorString(result))});
  }

  // One of a program's outputs. A text comes with its null character.
  std::string Read(nvrtcProgram program, decltype(nvrtcGetPTXSize) get_size,
                   decltype(nvrtcGetPTX) get) const {
    size_t size = 0;
    Check(get_size(program, &size));
    std::string bytes(size, '\0');
    if (size != 0) Check(get(program, bytes.data()));
    return bytes;
  }
};

// NVIDIA's installers, conda and pip all put lib/ and include/ side by side.
std::vector<fs::path> HeaderFoldersBeside(const fs::path& library) {
  const fs::path folder = library.parent_path().parent_path() / "include";
  if (std::error_code absent; !fs::exists(folder / "cuda_fp16.h", absent)) return {};
  return {folder, folder / "cccl"};
}

Nvrtc Load() {
  const Library library("libnvrtc.so.13", "the CUDA compiler NVRTC");
  Nvrtc table;
  WEFT_NVRTC_FUNCTIONS(WEFT_FIND_FUNCTION)
  NvrtcInstallation& found = table.installation;

  int major = 0;
  int minor = 0;
  table.Check(table.nvrtcVersion(&major, &minor));
  found.version = absl::StrCat(major, ".", minor);

  Dl_info place{};
  dladdr(reinterpret_cast<void*>(table.nvrtcVersion), &place);
  found.library = fs::weakly_canonical(place.dli_fname);
  found.header_folders = HeaderFoldersBeside(found.library);

  int count = 0;
  table.Check(table.nvrtcGetNumSupportedArchs(&count));
  found.architectures.resize(count);
  table.Check(table.nvrtcGetSupportedArchs(found.architectures.data()));
  return table;
}

}  // namespace

const NvrtcInstallation& FindNvrtc() { return LoadOnce<&Load>().installation; }

std::string RunNvrtc(const std::string& code, const std::string& name,
                     std::span<const std::string> options) {
  const Nvrtc& nvrtc = LoadOnce<&Load>();
  nvrtcProgram program = nullptr;
  nvrtc.Check(nvrtc.nvrtcCreateProgram(&program, code.c_str(), name.c_str(), 0, nullptr, nullptr));
  const absl::Cleanup destroy = [&] { nvrtc.nvrtcDestroyProgram(&program); };

  std::vector<const char*> arguments;
  for (const std::string& option : options) arguments.push_back(option.c_str());
  const nvrtcResult result =
      nvrtc.nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data());
  if (result != NVRTC_SUCCESS) {
    const std::string log =
        nvrtc.Read(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
    throw StatusError({CodeOf(result), absl::StrCat("NVRTC cannot compile '", name, "' (",
                                                    nvrtc.nvrtcGetErrorString(result), "):\n",
                                                    absl::StripAsciiWhitespace(log.c_str()))});
  }

  std::string image = nvrtc.Read(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
  if (image.empty()) image = nvrtc.Read(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX).c_str();
  if (!image.empty()) return image;
  throw StatusError({StatusCode::kInvalidArgument,
                     absl::StrCat("with these options, NVRTC gives no code for '", name,
                                  "' that a GPU can load; leave out -dlto and -optix-ir")});
}

}  // namespace weft::gpu
