// Reads the files of GPU code that a program names, so that its compiled form stands alone.
#ifndef WEFT_COMPILER_CODE_FILES_H_
#define WEFT_COMPILER_CODE_FILES_H_

#include <cstddef>
#include <filesystem>

#include "llvm/ADT/StringMap.h"
#include "mlir/IR/Operation.h"
#include "weft/compiler/source.h"
#include "weft/status.h"

namespace weft {

// Of all the files of one program.
inline constexpr size_t kMaxCodeFileBytes = size_t{256} << 20;

class CodeFiles {
 public:
  explicit CodeFiles(const Source& source)
      : folder_(source.folder), folder_name_(std::filesystem::path(source.name).parent_path()) {}

  // If `op`, which has been verified, loads a module from a file, gives it the code instead.
  Status Embed(mlir::Operation& op);

 private:
  Result<std::filesystem::path> Resolve(const std::filesystem::path& name) const;
  Result<mlir::StringAttr> Read(llvm::StringRef name, mlir::MLIRContext* context);

  std::filesystem::path folder_;
  std::filesystem::path folder_name_;       // As messages spell it.
  llvm::StringMap<mlir::StringAttr> code_;  // By format and real path.
  size_t bytes_read_ = 0;
};

}  // namespace weft

#endif  // WEFT_COMPILER_CODE_FILES_H_
