#include "weft/compiler/source_files.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "weft/compiler/tokenizer.h"

namespace weft {

void SourceFiles::Add(llvm::StringRef name, llvm::StringRef contents) {
  if (!names_.insert(name).second) return;
  // The manager tells files apart by address, so even an empty one needs a buffer of its own.
  manager_.AddNewSourceBuffer(CopyForMlir(WithoutByteOrderMark(contents), name), {});
}

void SourceFiles::AddFilesOf(const mlir::Diagnostic& diagnostic) {
  diagnostic.getLocation()->walk([&](mlir::Location location) {
    const auto place = llvm::dyn_cast<mlir::FileLineColRange>(location);
    if (!place || names_.contains(place.getFilename())) return mlir::WalkResult::advance();
    const llvm::StringRef name = place.getFilename();
    if (llvm::sys::fs::is_regular_file(name)) {
      if (const auto file = llvm::MemoryBuffer::getFile(name)) Add(name, (*file)->getBuffer());
    }
    Add(name, "");
    return mlir::WalkResult::advance();
  });
  for (const mlir::Diagnostic& note : diagnostic.getNotes()) AddFilesOf(note);
}

}  // namespace weft
