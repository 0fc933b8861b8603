// NVIDIA's run-time compiler, loaded on first need. It needs no GPU.
#ifndef WEFT_GPU_COMPILE_NVRTC_H_
#define WEFT_GPU_COMPILE_NVRTC_H_

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace weft::gpu {

// Both functions throw StatusError, and any thread may call them.

struct NvrtcInstallation {
  std::string version;  // Without the patch level, which NVRTC does not give.
  std::filesystem::path library;
  std::vector<std::filesystem::path> header_folders;  // The toolkit's, if they are beside it.
  std::vector<int> architectures;                     // Ascending.
};
const NvrtcInstallation& FindNvrtc();

// Gives a cubin, or PTX if the options name a virtual architecture. An error has NVRTC's log.
std::string RunNvrtc(const std::string& code, const std::string& name,
                     std::span<const std::string> options);

}  // namespace weft::gpu

#endif  // WEFT_GPU_COMPILE_NVRTC_H_
