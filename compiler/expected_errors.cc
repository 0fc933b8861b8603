#include "weft/compiler/expected_errors.h"

#include <cstdio>
#include <mutex>
#include <optional>
#include <utility>

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/MLIRContext.h"
#include "weft/compiler/source_files.h"

namespace weft {

struct ExpectedErrors::State {
  // Made at the first error, so that a run without any does not pay for a context.
  struct Checker {
    SourceFiles files;
    mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
    mlir::SourceMgrDiagnosticVerifierHandler handler{files.manager(), &context};
  };

  std::mutex mutex;
  int unchecked = 0;  // Errors that were lost to an exception, as when memory runs out.
  llvm::StringMap<std::string> given;
  std::unique_ptr<Checker> checker;
};

ExpectedErrors::ExpectedErrors() : state_(std::make_unique<State>()) {}
ExpectedErrors::~ExpectedErrors() = default;

void ExpectedErrors::AddSource(std::string_view name, std::string_view contents) {
  const std::scoped_lock lock(state_->mutex);
  state_->given.try_emplace(name, contents);
}

void ExpectedErrors::Report(const Status& error) {
  const std::scoped_lock lock(state_->mutex);
  ++state_->unchecked;
  if (!state_->checker) state_->checker = std::make_unique<State::Checker>();
  auto& [files, context, handler] = *state_->checker;
  mlir::Location location = mlir::UnknownLoc::get(&context);
  if (const std::optional<Location> place = error.location(); place && place->line != 0) {
    location = mlir::FileLineColLoc::get(&context, place->file, place->line, place->column);
    const auto given = state_->given.find(place->file);
    if (given != state_->given.end()) files.Add(place->file, given->second);
  }
  mlir::Diagnostic diagnostic(location, mlir::DiagnosticSeverity::Error);
  diagnostic << "runtime error: " + llvm::Twine(error.message());
  files.AddFilesOf(diagnostic);
  std::fflush(stdout);  // The two streams may be one file.
  context.getDiagEngine().emit(std::move(diagnostic));
  --state_->unchecked;
}

bool ExpectedErrors::Verify() {
  const std::scoped_lock lock(state_->mutex);
  std::fflush(stdout);
  return (!state_->checker || succeeded(state_->checker->handler.verify())) &&
         state_->unchecked == 0;
}

}  // namespace weft
