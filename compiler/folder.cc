#include "weft/compiler/folder.h"

#include <algorithm>
#include <string>
#include <system_error>

namespace weft {

namespace fs = std::filesystem;

Result<fs::path> FindInside(const fs::path& folder, const fs::path& name, std::string_view owner,
                            const fs::path& also_allowed) {
  const auto refuse = [](const std::string& cause) {
    return Status(StatusCode::kInvalidArgument, cause);
  };
  const std::string place = "the " + std::string(owner) + "'s folder";
  if (name.is_absolute()) return refuse("the path must be relative to " + place);
  if (name.native().find('\0') != std::string::npos) return refuse("the path has a null byte");
  std::error_code error;
  const fs::path root = fs::canonical(folder, error);
  if (error) return refuse(error.message() + ": " + folder.string());
  const fs::path path = fs::weakly_canonical(root / name, error);
  if (error) return refuse(error.message());
  const auto is_in = [&](const fs::path& parent) {
    return !parent.empty() && std::ranges::mismatch(parent, path).in1 == parent.end();
  };
  if (!is_in(root) && !is_in(also_allowed))
    return refuse("it is outside " + place + ", " + root.string());
  // Links are followed only as far as the path exists, and "missing/../link" must not escape.
  fs::path real = fs::canonical(root / name, error);
  if (error) return refuse(error.message() + " in " + place + ", " + root.string());
  if (!fs::is_regular_file(real, error)) return refuse("it is not a regular file");
  return real;
}

}  // namespace weft
