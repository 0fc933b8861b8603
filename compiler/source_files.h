// Supplies MLIR's diagnostic handlers with the text of the files that locations name.
#ifndef WEFT_COMPILER_SOURCE_FILES_H_
#define WEFT_COMPILER_SOURCE_FILES_H_

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SourceMgr.h"
#include "mlir/IR/Diagnostics.h"

namespace weft {

// Left alone, a handler reads any path that a program names, even a pipe or device that never ends.
class SourceFiles {
 public:
  // Makes `contents`, less any byte order mark, the text of `name`, unless that has one already.
  void Add(llvm::StringRef name, llvm::StringRef contents);

  // Adds each file that `diagnostic` points into. What is not a readable regular file is empty.
  void AddFilesOf(const mlir::Diagnostic& diagnostic);

  llvm::SourceMgr& manager() { return manager_; }

 private:
  llvm::SourceMgr manager_;
  llvm::StringSet<> names_;
};

}  // namespace weft

#endif  // WEFT_COMPILER_SOURCE_FILES_H_
