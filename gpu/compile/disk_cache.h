// Keeps compiled code from one process to the next.
#ifndef WEFT_GPU_COMPILE_DISK_CACHE_H_
#define WEFT_GPU_COMPILE_DISK_CACHE_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace weft::gpu {

// A folder with a file for each key, which is a Digest. Any number of threads and processes may
// share it. Trouble with the folder or a file is never an error: the entry is just not there.
class DiskCache {
 public:
  static constexpr uint64_t kDefaultByteLimit = uint64_t{256} << 20;

  // With an empty `folder`, it keeps nothing.
  explicit DiskCache(std::filesystem::path folder, uint64_t byte_limit = kDefaultByteLimit)
      : folder_(std::move(folder)), byte_limit_(byte_limit) {}

  // In $XDG_CACHE_HOME/weft, or else ~/.cache/weft.
  static DiskCache OfUser();

  std::optional<std::string> Find(std::string_view key) const;
  // Past the limit, this removes the entries that have gone unused for longest.
  void Store(std::string_view key, std::string_view value) const;

 private:
  void Shrink() const;

  std::filesystem::path folder_;
  uint64_t byte_limit_;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_COMPILE_DISK_CACHE_H_
