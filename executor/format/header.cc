#include "weft/executor/format/header.h"

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <future>
#include <thread>

namespace weft {
namespace {

// One thread takes about 2 ms over this, which repays starting another.
constexpr size_t kLeastBytesToShare = size_t{4} << 20;
constexpr unsigned kMostThreads = 8;

// With one thread, this is most of the time that a large file takes to open.
uLong Crc32(std::string_view bytes, unsigned threads) {
  if (threads < 2 || bytes.size() < kLeastBytesToShare)
    return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  const std::string_view last = bytes.substr(bytes.size() / threads * (threads / 2));
  std::future<uLong> of_last = std::async(Crc32, last, threads - (threads / 2));
  const uLong of_first = Crc32(bytes.substr(0, bytes.size() - last.size()), threads / 2);
  return crc32_combine(of_first, of_last.get(), static_cast<z_off_t>(last.size()));
}

}  // namespace

uint32_t ComputeChecksum(std::string_view file) {
  const unsigned threads = file.size() < kLeastBytesToShare
                               ? 1
                               : std::min(std::thread::hardware_concurrency(), kMostThreads);
  return static_cast<uint32_t>(Crc32(file.substr(offsetof(FileHeader, file_size)), threads));
}

void SealFile(std::span<char> file) {
  const uint64_t size = file.size();
  std::memcpy(file.data() + offsetof(FileHeader, file_size), &size, sizeof(size));
  const uint32_t checksum = ComputeChecksum({file.data(), file.size()});
  std::memcpy(file.data() + offsetof(FileHeader, checksum), &checksum, sizeof(checksum));
}

}  // namespace weft
