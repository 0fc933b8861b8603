#include "weft/compiler/translation.h"

#include <utility>

#include "weft/compiler/emitter.h"
#include "weft/compiler/importer.h"
#include "weft/compiler/parser.h"
#include "weft/compiler/piecewise.h"
#include "weft/executor/format/reader.h"
#include "weft/executor/format/writer.h"

namespace weft {
namespace {

std::optional<ProgramDef> EmitWhole(const Source& source, mlir::MLIRContext& context) {
  const mlir::OwningOpRef<mlir::ModuleOp> module =
      ParseModule(source.name, source.contents, context, UnplacedOps::kPlace);
  if (!module) return std::nullopt;
  Emitter emitter(*module, source);
  for (const auto function : module.get().getOps<mlir::func::FuncOp>()) emitter.Emit(function);
  return std::move(emitter).Finish();
}

}  // namespace

std::optional<std::string> MlirToWeft(const Source& source, mlir::MLIRContext& context) {
  std::optional<ProgramDef> program = EmitPiecewise(source, context);
  if (!program) program = EmitWhole(source, context);
  if (!program) return std::nullopt;
  Result<std::string> bytes = WriteProgram(*program);
  if (bytes.ok()) return *std::move(bytes);
  EmitFileError(source.name, bytes.status(), context);
  return std::nullopt;
}

std::optional<std::string> WeftToMlir(std::string_view name, std::string_view contents,
                                      mlir::MLIRContext& context, mlir::OpPrintingFlags flags) {
  const Result<ProgramDef> program = ReadProgram(contents, nullptr);
  if (!program.ok()) {
    EmitFileError(name, program.status(), context);
    return std::nullopt;
  }
  const mlir::OwningOpRef<mlir::ModuleOp> module = ImportProgram(*program, context);
  if (!module) return std::nullopt;
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.get().print(stream, flags.assumeVerified());
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

}  // namespace weft
