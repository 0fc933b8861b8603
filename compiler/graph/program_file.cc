#include "weft/compiler/graph/program_file.h"

#include <system_error>

#include "absl/strings/str_cat.h"
#include "llvm/Support/MemoryBuffer.h"
#include "weft/compiler/graph/errors.h"

namespace weft::graph {

onnx::ModelFile ReadFile(const std::filesystem::path& path) {
  const auto contents = llvm::MemoryBuffer::getFile(path.native(), /*IsText=*/false,
                                                    /*RequiresNullTerminator=*/false);
  if (!contents) {
    const bool is_missing = contents.getError() == std::errc::no_such_file_or_directory;
    Fail(absl::StrCat("cannot read '", path.native(), "': ", contents.getError().message()),
         is_missing ? StatusCode::kNotFound : StatusCode::kUnavailable);
  }
  onnx::ModelFile file = {path.native(), (*contents)->getBuffer().str()};
  std::error_code absent;
  if (is_regular_file(path, absent)) file.folder = canonical(path, absent).parent_path();
  return file;
}

}  // namespace weft::graph
