#include "weft/host_context/replace_file.h"

#include <unistd.h>

#include <cerrno>
#include <random>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace weft {

bool ReplaceFile(const std::filesystem::path& target,
                 const std::function<void(std::FILE*)>& write) {
  const std::filesystem::path temporary =
      target.parent_path() / (".weft-" + std::to_string(std::random_device()()) + ".part");
  std::FILE* file = std::fopen(temporary.c_str(), "wbxe");
  if (file == nullptr) return false;
  absl::Cleanup discard = [&] {
    const int cause = errno;
    if (file != nullptr) std::fclose(file);
    unlink(temporary.c_str());
    errno = cause;
  };
  write(file);
  if (std::ferror(file) != 0 || std::fclose(std::exchange(file, nullptr)) != 0 ||
      std::rename(temporary.c_str(), target.c_str()) != 0)
    return false;
  std::move(discard).Cancel();
  return true;
}

}  // namespace weft
