// The records of a zip archive are those of PKWARE's APPNOTE.TXT, section 4.3.
#include "weft/tools/npy/npz.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "weft/tools/npy/bytes.h"
#include "weft/tools/npy/npy.h"

namespace weft::tools {
namespace {

constexpr uint64_t kAlwaysUnpacked = uint64_t{1} << 30;
constexpr uint64_t kMostGrowth = 100;
// Deflate cannot do better.
constexpr uint64_t kBestCompression = 1032;
// In a 32-bit field, it means that the value is in a zip64 field.
constexpr uint64_t kInZip64 = 0xffffffff;

void Require(bool condition) {
  if (!condition) RefuseFile("the .npz archive is damaged or truncated");
}

// What follows the signature of the record at `offset`.
Bytes RecordAt(std::string_view archive, uint64_t offset, std::string_view signature) {
  Require(offset <= archive.size() && archive.substr(offset).starts_with(signature));
  return {archive.substr(offset + signature.size())};
}

std::string_view CentralDirectory(std::string_view archive) {
  constexpr size_t kEndBytes = 22;
  constexpr size_t kLocatorBytes = 20;
  Require(archive.size() >= kEndBytes);
  const size_t end = archive.rfind("PK\5\6", archive.size() - kEndBytes);
  Bytes record = RecordAt(archive, end, "PK\5\6");
  size_t width = 4;
  if (end >= kLocatorBytes && archive.substr(end - kLocatorBytes).starts_with("PK\6\7")) {
    record = RecordAt(archive, Bytes{archive.substr(end - 12)}.TakeNumber(8), "PK\6\6");
    width = 8;
  }
  record.Take(width == 4 ? 8 : 36);  // Versions, disks and counts of entries.
  const uint64_t size = record.TakeNumber(width);
  return RecordAt(archive, record.TakeNumber(width), "").Take(size);
}

// Empty if there is none.
Bytes Zip64Field(Bytes extra) {
  while (extra.rest.size() >= 4) {
    const uint64_t tag = extra.TakeNumber(2);
    const std::string_view field = extra.Take(extra.TakeNumber(2));
    if (tag == 1) return {field};
  }
  return {};
}

NpzArray TakeEntry(std::string_view archive, Bytes& directory) {
  Require(directory.Take(4) == "PK\1\2");
  directory.Take(4);  // Versions.
  if ((directory.TakeNumber(2) & 1) != 0) RefuseFile("the archive is encrypted");
  const uint64_t method = directory.TakeNumber(2);
  if (method != 0 && method != Z_DEFLATED)
    RefuseFile(
        absl::StrCat("the archive is compressed by zip method ", method, ", not by deflate"));
  directory.Take(4);  // The time.
  const auto crc = static_cast<uint32_t>(directory.TakeNumber(4));
  uint64_t packed_size = directory.TakeNumber(4);
  uint64_t size = directory.TakeNumber(4);
  const uint64_t name_bytes = directory.TakeNumber(2);
  const uint64_t extra_bytes = directory.TakeNumber(2);
  const uint64_t comment_bytes = directory.TakeNumber(2);
  directory.Take(8);  // The disk and the file's attributes.
  uint64_t offset = directory.TakeNumber(4);
  std::string_view name = directory.Take(name_bytes);
  Bytes zip64 = Zip64Field({directory.Take(extra_bytes)});
  directory.Take(comment_bytes);
  for (uint64_t* field : {&size, &packed_size, &offset}) {
    if (*field == kInZip64) *field = zip64.TakeNumber(8);
  }
  Require(method == 0 ? size == packed_size : size / kBestCompression <= packed_size);

  Bytes local = RecordAt(archive, offset, "PK\3\4");
  local.Take(22);  // What the directory has given.
  const uint64_t local_name_bytes = local.TakeNumber(2);
  local.Take(local_name_bytes + local.TakeNumber(2));
  if (name.ends_with(".npy")) name.remove_suffix(4);
  return {name, local.Take(packed_size), method != 0, size, crc};
}

std::string Inflate(std::string_view packed, uint64_t size) {
  std::string bytes(size, '\0');
  z_stream stream = {.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                     .next_out = reinterpret_cast<Bytef*>(bytes.data())};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  int outcome = Z_OK;
  while (outcome == Z_OK) {
    // zlib's counts have 32 bits.
    stream.avail_in = std::min<uint64_t>(packed.size() - stream.total_in, UINT32_MAX);
    stream.avail_out = std::min<uint64_t>(size - stream.total_out, UINT32_MAX);
    outcome = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  Require(outcome == Z_STREAM_END && stream.total_out == size);
  return bytes;
}

}  // namespace

Result<Tensor> NpzArray::Read() const try {
  const std::string inflated = is_deflated ? Inflate(packed, size) : "";
  const std::string_view bytes = is_deflated ? inflated : packed;
  Require(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) == crc);
  return ReadNpy(bytes);
} catch (const StatusError& error) {
  return error.status();
}

Result<std::vector<NpzArray>> ListNpz(std::string_view bytes) try {
  std::vector<NpzArray> arrays;
  uint64_t allowance = std::max(kAlwaysUnpacked, kMostGrowth * bytes.size());
  for (Bytes directory = {CentralDirectory(bytes)}; !directory.rest.empty();) {
    const NpzArray& array = arrays.emplace_back(TakeEntry(bytes, directory));
    if (array.size > allowance) {
      RefuseFile(
          absl::StrCat("the archive would unpack to over 1 GiB and over ", kMostGrowth,
                       " times its size; save it with numpy.savez, which does not compress"));
    }
    allowance -= array.size;
  }
  return arrays;
} catch (const StatusError& error) {
  return error.status();
}

Result<std::string> PackNpz(std::span<const Tensor> tensors) {
  const auto number = [](uint64_t value, size_t width) {
    return std::string(reinterpret_cast<const char*>(&value), width);
  };
  const std::string version = number(20, 2);
  constexpr uint64_t kFirstDate = 0x21;  // The first of January 1980.
  std::string archive;
  std::string directory;
  for (size_t i = 0; i < tensors.size(); ++i) {
    std::string file;
    WriteNpy(tensors[i], [&](std::string_view piece) { file += piece; });
    const std::string name = absl::StrCat("arr_", i, ".npy");
    const uint64_t crc = crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), file.size());
    // The zeros are the flags, the method and the time, and then the size of the extra field.
    const std::string fields = absl::StrCat(
        version, number(0, 6), number(kFirstDate, 2), number(crc, 4), number(file.size(), 4),
        number(file.size(), 4), number(name.size(), 2), number(0, 2));
    // These are the comment's size, the disk and the file's attributes.
    absl::StrAppend(&directory, "PK\1\2", version, fields, std::string(10, '\0'),
                    number(archive.size(), 4), name);
    absl::StrAppend(&archive, "PK\3\4", fields, name, file);
  }
  if (tensors.size() >= UINT16_MAX || archive.size() + directory.size() >= kInZip64)
    return Status(StatusCode::kResourceExhausted,
                  "a .npz file that weft writes may have 65,534 arrays and 4 GiB");
  const std::string count = number(tensors.size(), 2);
  absl::StrAppend(&archive, directory, "PK\5\6", number(0, 4), count, count,
                  number(directory.size(), 4), number(archive.size(), 4), number(0, 2));
  return archive;
}

}  // namespace weft::tools
