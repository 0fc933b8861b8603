#include "weft/compiler/code_files.h"

#include <system_error>

#include "llvm/Support/MemoryBuffer.h"
#include "weft/compiler/folder.h"
#include "weft/compiler/tokenizer.h"
#include "weft/mlir_dialects/gpu_ops.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

Status Refuse(const llvm::Twine& cause) { return {StatusCode::kInvalidArgument, cause.str()}; }

}  // namespace

Result<fs::path> CodeFiles::Resolve(const fs::path& name) const {
  if (folder_.empty()) {
    return Refuse(
        "the program has no folder to look in, as it is not from a regular file; save it beside "
        "that file, or write the code inline");
  }
  return FindInside(folder_, name, "program");
}

Result<mlir::StringAttr> CodeFiles::Read(llvm::StringRef name, mlir::MLIRContext* context) {
  WEFT_ASSIGN_OR_RETURN(const fs::path path, Resolve(name.str()));
  const llvm::StringRef format = dialects::FormatOfFile(name);
  mlir::StringAttr& code = code_[format.str() + path.string()];
  if (code) return code;

  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) return Refuse(error.message());
  if (size > kMaxCodeFileBytes - bytes_read_) {
    return Refuse("a program's code files may have at most " +
                  llvm::Twine(kMaxCodeFileBytes >> 20) + " MiB in all");
  }
  bytes_read_ += size;
  const auto file = llvm::MemoryBuffer::getFileSlice(path.string(), size, 0, /*IsVolatile=*/true);
  if (!file) return Refuse(file.getError().message());
  const std::string_view bytes = (*file)->getBuffer();
  if (bytes.empty()) return Refuse("it is empty");
  if (format == "cubin") return code = mlir::StringAttr::get(context, bytes);
  if (IsUtf16(bytes)) return Refuse(kUtf16Message);
  return code = mlir::StringAttr::get(context,
                                      CopyForMlir(WithoutByteOrderMark(bytes), name)->getBuffer());
}

Status CodeFiles::Embed(mlir::Operation& op) {
  if (op.getName().getStringRef() != dialects::kLoadModuleOp) return {};
  const auto name = op.getAttrOfType<mlir::StringAttr>(dialects::kFileAttribute);
  if (!name) return {};
  const Result<mlir::StringAttr> code = Read(name, op.getContext());
  if (!code.ok())
    return Refuse("cannot read '" + name.getValue() + "': " + code.status().message());
  op.removeAttr(dialects::kFileAttribute);
  op.setAttr("code", *code);
  op.setAttr("format", mlir::StringAttr::get(op.getContext(), dialects::FormatOfFile(name)));
  op.setAttr("name", mlir::StringAttr::get(op.getContext(), (folder_name_ / name.str()).string()));
  return {};
}

}  // namespace weft
