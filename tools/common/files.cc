#include "weft/tools/common/files.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "weft/host_context/replace_file.h"

namespace weft::tools {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxStreamBytes = size_t{1} << 30;
constexpr off_t kLeastMappedBytes = off_t{16} << 20;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

Result<InputFile> ReadAll(std::FILE* file, const std::string& name) {
  const std::string action = "read '" + name + "'";
  struct stat info{};
  if (file == nullptr || fstat(fileno(file), &info) != 0) return ErrnoStatus(action);

  InputFile input{.name = name};
  input.contents.reserve(info.st_size);
  std::array<char, 1 << 16> block;
  while (const size_t size = std::fread(block.data(), 1, block.size(), file)) {
    if (!S_ISREG(info.st_mode) && input.contents.size() + size > kMaxStreamBytes) {
      return Status(StatusCode::kResourceExhausted,
                    "cannot " + action + ": a pipe or device may give at most 1 GiB");
    }
    input.contents.append(block.data(), size);
  }
  if (std::ferror(file) != 0) return ErrnoStatus(action);
  return input;
}

void Write(std::FILE* file, const WriteContents& write_contents) {
  write_contents([&](std::string_view bytes) {
    if (std::ferror(file) == 0) std::fwrite(bytes.data(), 1, bytes.size(), file);
  });
}

bool WriteAndClose(File file, const WriteContents& write_contents) {
  if (file == nullptr) return false;
  Write(file.get(), write_contents);
  return std::ferror(file.get()) == 0 && std::fclose(file.release()) == 0;
}

}  // namespace

Result<InputFile> ReadInput(const std::string& path) {
  if (path == "-") return ReadAll(stdin, InputName(path));
  WEFT_ASSIGN_OR_RETURN(InputFile input, ReadAll(File(std::fopen(path.c_str(), "rb")).get(), path));
  std::error_code absent;
  if (fs::is_regular_file(path, absent)) input.folder = fs::canonical(path, absent).parent_path();
  return input;
}

std::string ReadIfRegular(const std::string& path) {
  std::error_code absent;
  if (path == "-" || !fs::is_regular_file(path, absent)) return "";
  Result<InputFile> input = ReadInput(path);
  return input.ok() ? std::move(input->contents) : "";
}

std::shared_ptr<const std::string_view> MapIfLarge(const std::string& path) {
  std::error_code absent;
  if (path == "-" || !fs::is_regular_file(path, absent)) return nullptr;
  const File file(std::fopen(path.c_str(), "rb"));
  struct stat info{};
  if (file == nullptr || fstat(fileno(file.get()), &info) != 0 || info.st_size < kLeastMappedBytes)
    return nullptr;
  void* memory =
      mmap(nullptr, info.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fileno(file.get()), 0);
  if (memory == MAP_FAILED) return nullptr;
  return {new std::string_view(static_cast<const char*>(memory), info.st_size),
          [memory](const std::string_view* bytes) {
            munmap(memory, bytes->size());
            delete bytes;
          }};
}

Status CheckNotInput(const std::string& output, const std::string& input) {
  std::error_code absent;
  if (output == "-" || input == "-" || !fs::equivalent(input, output, absent)) return {};
  return {StatusCode::kInvalidArgument, "the output '" + output + "' would overwrite the input"};
}

Status WriteOutput(const std::string& path, const WriteContents& write_contents) {
  if (path == "-") {
    write_contents(&Print);
    return FlushStdout();
  }
  const std::string action = "write '" + path + "'";
  std::error_code absent;
  const fs::file_status existing = fs::status(path, absent);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    return WriteAndClose(File(std::fopen(path.c_str(), "wb")), write_contents)
               ? Status()
               : ErrnoStatus(action);
  }

  // Through a symbolic link, it is the file that is replaced.
  const fs::path target = fs::exists(existing) ? fs::canonical(path) : fs::path(path);
  const bool replaced = ReplaceFile(target, [&](std::FILE* file) {
    if (fs::exists(existing)) fchmod(fileno(file), static_cast<mode_t>(existing.permissions()));
    Write(file, write_contents);
  });
  return replaced ? Status() : ErrnoStatus(action);
}

void Print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void PrintToStderr(std::string_view text) {
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

Status FlushStdout() {
  if (std::fflush(stdout) != 0) return ErrnoStatus("write to standard output");
  if (std::ferror(stdout) != 0) return {StatusCode::kDataLoss, "cannot write to standard output"};
  return {};
}

Status ErrnoStatus(std::string_view action) {
  const std::string reason = std::generic_category().message(errno);
  return {StatusCode::kUnavailable, "cannot " + std::string(action) + ": " + reason};
}

}  // namespace weft::tools
