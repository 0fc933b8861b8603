// The input and output files of the command-line programs. The path "-" is a standard stream.
#ifndef WEFT_TOOLS_COMMON_FILES_H_
#define WEFT_TOOLS_COMMON_FILES_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "weft/status.h"

namespace weft::tools {

// What messages call the input: its path as given, or "<stdin>".
inline std::string InputName(const std::string& path) { return path == "-" ? "<stdin>" : path; }

struct InputFile {
  std::string name;
  std::string contents;
  // Where the file really is, with links followed. Empty for standard input, a pipe or a device.
  std::string folder = {};
  // If this is set, it has the bytes, and `contents` is empty.
  std::shared_ptr<const std::string_view> mapping = nullptr;
};

// Refuses a pipe or device that gives more than 1 GiB, as it may never end.
Result<InputFile> ReadInput(const std::string& path);
// Empty unless `path` is a regular file that can be read. It leaves a pipe or a device alone.
std::string ReadIfRegular(const std::string& path);

// The bytes of a regular file of 16 MiB or more, which would take longer to read than to run once.
// Null for any other, and on any error.
std::shared_ptr<const std::string_view> MapIfLarge(const std::string& path);

// Takes the next piece of an output. A failure to write it is reported at the end.
using ByteSink = std::function<void(std::string_view)>;
using WriteContents = std::function<void(const ByteSink&)>;

// Fails if writing `output` would replace the file `input`.
Status CheckNotInput(const std::string& output, const std::string& input);

// A regular file is replaced whole or not at all. A pipe or device is written in place.
Status WriteOutput(const std::string& path, const WriteContents& write_contents);

// Writes to the same buffer as the kernels that print. FlushStdout reports a failure.
void Print(std::string_view text);

// What was printed on stdout comes first.
void PrintToStderr(std::string_view text);

// Fails if anything printed so far could not be written.
Status FlushStdout();

// "cannot <action>: <what errno says>".
Status ErrnoStatus(std::string_view action);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_COMMON_FILES_H_
