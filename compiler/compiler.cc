#include "weft/compiler/compiler.h"

#include <optional>
#include <utility>
#include <vector>

#include "weft/compiler/locations.h"
#include "weft/compiler/parser.h"
#include "weft/compiler/tokenizer.h"
#include "weft/compiler/translation.h"

namespace weft {
namespace {

// The position in `location`, or else just the file.
Location Locate(mlir::Location location, std::string_view file) {
  const mlir::FileLineColRange place = InnermostPosition(location);
  if (!place || place.getStartLine() == 0) return {file};
  return {place.getFilename().getValue(), place.getStartLine(), place.getStartColumn()};
}

Status ToStatus(const mlir::Diagnostic& diagnostic, std::string_view file) {
  std::string message = diagnostic.str();
  for (const mlir::Diagnostic& note : diagnostic.getNotes()) {
    message.append("; ").append(note.str());
    if (const uint32_t line = Locate(note.getLocation(), file).line; line != 0) {
      message.append(" (line ").append(std::to_string(line)).append(")");
    }
  }
  return Status(StatusCode::kInvalidArgument, message).At(Locate(diagnostic.getLocation(), file));
}

// Runs `translate` in a new context, and gathers the errors that it reports there.
Result<std::string> Translate(
    std::string_view file,
    llvm::function_ref<std::optional<std::string>(mlir::MLIRContext&)> translate) {
  const std::unique_ptr<mlir::MLIRContext> context = NewContext();
  std::vector<Status> errors;
  const mlir::ScopedDiagnosticHandler gather(context.get(), [&](mlir::Diagnostic& diagnostic) {
    if (diagnostic.getSeverity() != mlir::DiagnosticSeverity::Error) return;
    errors.push_back(ToStatus(diagnostic, file));
  });
  if (std::optional<std::string> output = translate(*context)) return *std::move(output);
  Status chain;
  for (const Status& error : llvm::reverse(errors)) chain = error.FollowedBy(chain);
  // A few of MLIR's parsers fail without saying why.
  return chain.ok() ? Status(StatusCode::kInvalidArgument, "syntax error").At({file}) : chain;
}

}  // namespace

Result<std::string> Compile(const Source& source) {
  return Translate(source.name, [&](mlir::MLIRContext& context) {
    return MlirToWeft({source.name, WithoutByteOrderMark(source.contents), source.folder}, context);
  });
}

Result<std::string> Decompile(std::string_view bytes) {
  return Translate("", [&](mlir::MLIRContext& context) {
    return WeftToMlir("", bytes, context,
                      mlir::OpPrintingFlags().enableDebugInfo().useLocalScope());
  });
}

}  // namespace weft
