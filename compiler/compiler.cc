#include "weft/compiler/compiler.h"

#include <optional>
#include <utility>
#include <vector>

#include "weft/compiler/compile_module.h"
#include "weft/compiler/locations.h"
#include "weft/compiler/parser.h"
#include "weft/compiler/tensor/apply_target.h"
#include "weft/compiler/tensor/pipeline.h"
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

}  // namespace

Result<std::string> GatherErrors(std::string_view file, mlir::MLIRContext& context,
                                 llvm::function_ref<std::optional<std::string>()> translate) {
  std::vector<Status> errors;
  const mlir::ScopedDiagnosticHandler gather(&context, [&](mlir::Diagnostic& diagnostic) {
    if (diagnostic.getSeverity() != mlir::DiagnosticSeverity::Error) return;
    errors.push_back(ToStatus(diagnostic, file));
  });
  if (std::optional<std::string> output = translate()) return *std::move(output);
  Status chain;
  for (const Status& error : llvm::reverse(errors)) chain = error.FollowedBy(chain);
  // A few of MLIR's parsers fail without saying why.
  return chain.ok() ? Status(StatusCode::kInvalidArgument, "syntax error").At({file}) : chain;
}

// A bad target is an error even for a program that has no use for one.
Status CheckGivenTarget(const CompileOptions& options) {
  return options.target.empty() ? Status() : CheckTarget(options).status();
}

Result<std::string> Compile(const Source& source, const CompileOptions& options) {
  WEFT_RETURN_IF_ERROR(CheckGivenTarget(options));
  const std::unique_ptr<mlir::MLIRContext> context = NewContext();
  return GatherErrors(source.name, *context, [&] {
    return MlirToWeft({source.name, WithoutByteOrderMark(source.contents), source.folder}, *context,
                      options);
  });
}

Result<std::string> CompileModule(mlir::ModuleOp module, const CompileOptions& options) {
  WEFT_RETURN_IF_ERROR(CheckGivenTarget(options));
  return GatherErrors("", *module.getContext(), [&] {
    return failed(Verify(module)) ? std::nullopt : ModuleToWeft(module, {}, options);
  });
}

Status CheckCompiledFor(std::string_view compiled_for, const CompileOptions& wanted) {
  WEFT_RETURN_IF_ERROR(CheckGivenTarget(wanted));
  return CheckLoweredFor(compiled_for, wanted.target);
}

Result<std::string> Decompile(std::string_view bytes) {
  const std::unique_ptr<mlir::MLIRContext> context = NewContext();
  return GatherErrors("", *context, [&] {
    return WeftToMlir("", bytes, *context,
                      mlir::OpPrintingFlags().enableDebugInfo().useLocalScope());
  });
}

}  // namespace weft
