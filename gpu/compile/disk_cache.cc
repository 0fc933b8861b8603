#include "weft/gpu/compile/disk_cache.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <vector>

#include "weft/gpu/compile/digest.h"
#include "weft/host_context/replace_file.h"

namespace weft::gpu {
namespace {

namespace fs = std::filesystem;

// A file is its value and then this, which also shows up one that has another entry's contents.
std::string Seal(std::string_view key, std::string_view value) {
  return Digest(std::array{key, value});
}

// The XDG specification says to ignore a relative path.
fs::path AbsolutePathIn(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value == '/' ? value : "";
}

// The clock that stamps new files is too coarse to order them.
void MarkUsed(const fs::path& path) {
  std::error_code read_only;
  fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
}

}  // namespace

DiskCache DiskCache::OfUser() {
  fs::path root = AbsolutePathIn("XDG_CACHE_HOME");
  if (const fs::path home = AbsolutePathIn("HOME"); root.empty() && !home.empty())
    root = home / ".cache";
  return DiskCache(root.empty() ? root : root / "weft" / "nvrtc");
}

std::optional<std::string> DiskCache::Find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = folder_ / key;
  std::error_code not_a_file;
  const uint64_t size = fs::file_size(path, not_a_file);
  if (not_a_file || size < kDigestSize || size > byte_limit_) return std::nullopt;
  std::string value(size, '\0');
  std::ifstream(path, std::ios::binary).read(value.data(), static_cast<std::streamsize>(size));
  const std::string seal = value.substr(size - kDigestSize);
  value.resize(size - kDigestSize);
  if (seal != Seal(key, value)) return std::nullopt;
  MarkUsed(path);
  return value;
}

void DiskCache::Store(std::string_view key, std::string_view value) const {
  if (folder_.empty() || value.size() + kDigestSize > byte_limit_) return;
  // Whoever may write the folder chooses the code that runs.
  if (std::error_code failed; fs::create_directories(folder_, failed))
    fs::permissions(folder_, fs::perms::owner_all, failed);
  const std::string seal = Seal(key, value);
  const bool stored = ReplaceFile(folder_ / key, [&](std::FILE* file) {
    for (const std::string_view part : {value, std::string_view(seal)})
      std::fwrite(part.data(), 1, part.size(), file);
  });
  if (!stored) return;
  MarkUsed(folder_ / key);
  Shrink();
}

// It counts every file, so what a killed writer left goes in its turn.
void DiskCache::Shrink() const {
  struct Entry {
    fs::file_time_type used;
    uint64_t size;
    fs::path path;
  };
  std::vector<Entry> entries;
  uint64_t total = 0;
  std::error_code failed;
  for (fs::directory_iterator file(folder_, failed), end; file != end; file.increment(failed)) {
    std::error_code gone;
    const uint64_t size = file->file_size(gone);
    if (gone) continue;
    entries.push_back({file->last_write_time(gone), size, file->path()});
    total += size;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total <= byte_limit_) break;
    fs::remove(entry.path, failed);
    total -= entry.size;
  }
}

}  // namespace weft::gpu
