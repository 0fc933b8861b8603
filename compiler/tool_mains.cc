#include "weft/compiler/tool_mains.h"

#include <memory>
#include <optional>
#include <string>

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Support/ToolUtilities.h"
#include "weft/compiler/parser.h"
#include "weft/compiler/source_files.h"
#include "weft/compiler/tokenizer.h"
#include "weft/compiler/translation.h"

namespace weft {
namespace {

namespace cl = llvm::cl;

// Makes the output for one input, or nothing after an error.
using Step = llvm::function_ref<std::optional<std::string>(
    std::string_view name, std::string_view contents, mlir::MLIRContext& context)>;

// What the two tools share. LLVM's flags are global, so a process can have only one.
class Tool {
 public:
  Tool() { mlir::registerAsmPrinterCLOptions(); }

  bool ParseFlags(int argc, char** argv, llvm::StringRef overview) {
    name_ = llvm::sys::path::filename(argv[0]);
    return cl::ParseCommandLineOptions(argc, argv, overview, &llvm::errs());
  }

  int Fail(const llvm::Twine& message) const {
    llvm::errs() << name_ << ": " << message << '\n';
    return 1;
  }

  int Run(Step step) const {
    const auto file = llvm::MemoryBuffer::getFileOrSTDIN(input_);
    if (!file) return Fail("cannot read '" + input_ + "': " + file.getError().message());
    std::string text;
    llvm::raw_string_ostream stream(text);
    const mlir::LogicalResult result = mlir::splitAndProcessBuffer(
        llvm::MemoryBuffer::getMemBuffer(WithoutByteOrderMark((*file)->getBuffer()),
                                         (*file)->getBufferIdentifier()),
        [&](std::unique_ptr<llvm::MemoryBuffer> piece, llvm::raw_ostream& out) {
          return RunPiece(step, *piece, out);
        },
        stream, split_ ? mlir::kDefaultSplitMarker : "", split_ ? mlir::kDefaultSplitMarker : "");
    // The pieces that succeeded are shown, but a file is written whole or not at all.
    if (failed(result) && output_ != "-") return 1;
    if (const std::string problem = Write(text); !problem.empty()) {
      return Fail("cannot write '" + output_ + "': " + problem);
    }
    return succeeded(result) ? 0 : 1;
  }

 private:
  mlir::LogicalResult RunPiece(Step step, llvm::MemoryBufferRef input,
                               llvm::raw_ostream& out) const {
    SourceFiles files;
    files.Add(input.getBufferIdentifier(), input.getBuffer());
    const std::unique_ptr<mlir::MLIRContext> context = NewContext();
    const auto run = [&] {
      const mlir::ScopedDiagnosticHandler load(context.get(), [&](mlir::Diagnostic& diagnostic) {
        files.AddFilesOf(diagnostic);
        return mlir::failure();  // Passes it on to the next handler.
      });
      const auto output = step(input.getBufferIdentifier(), input.getBuffer(), *context);
      if (output) out << *output;
      return mlir::success(output.has_value());
    };
    if (verify_diagnostics_) {
      mlir::SourceMgrDiagnosticVerifierHandler expectations(files.manager(), context.get());
      (void)run();
      return expectations.verify();
    }
    const mlir::SourceMgrDiagnosticHandler printer(files.manager(), context.get());
    return run();
  }

  // Returns what went wrong, if anything.
  std::string Write(const std::string& text) const {
    const auto write = [&](llvm::raw_ostream& out) {
      auto& file = static_cast<llvm::raw_fd_ostream&>(out);
      (file << text).flush();
      const std::error_code error = file.error();
      file.clear_error();
      return llvm::errorCodeToError(error);
    };
    // writeToOutput renames a new file into place, which would replace a pipe or device.
    if (output_ != "-" &&
        (llvm::sys::fs::is_regular_file(output_) || !llvm::sys::fs::exists(output_))) {
      return llvm::toString(llvm::writeToOutput(output_, write));
    }
    std::error_code error;
    llvm::raw_fd_ostream stream(output_, error);
    return error ? error.message() : llvm::toString(write(stream));
  }

  std::string name_;
  cl::opt<std::string> input_{cl::Positional, cl::desc("<input file>"), cl::init("-")};
  cl::opt<std::string> output_{"o", cl::desc("Output file"), cl::value_desc("file"), cl::init("-")};
  cl::opt<bool> split_{"split-input-file",
                       cl::desc("Treat the pieces between '// -----' lines as separate inputs")};
  cl::opt<bool> verify_diagnostics_{
      "verify-diagnostics", cl::desc("Check the errors against the expected-error comments")};
};

}  // namespace

int TfrtTranslateMain(int argc, char** argv) {
  Tool tool;
  cl::opt<bool> compile("mlir-to-bef", cl::desc("Compile MLIR to a .weft file"));
  cl::opt<bool> decompile("bef-to-mlir", cl::desc("Print a .weft file as MLIR"));
  cl::opt<bool> ignored("disable-optional-sections",
                        cl::desc("No effect: a .weft file has no optional sections"));
  if (!tool.ParseFlags(argc, argv, "Translates between MLIR and .weft files\n")) return 1;
  if (compile == decompile) return tool.Fail("give exactly one of -mlir-to-bef and -bef-to-mlir");
  if (compile) return tool.Run(MlirToWeft);
  return tool.Run([](std::string_view name, std::string_view bytes, mlir::MLIRContext& context) {
    return WeftToMlir(name, bytes, context, mlir::OpPrintingFlags());
  });
}

int TfrtOptMain(int argc, char** argv) {
  Tool tool;
  cl::opt<bool> allow_unregistered("allow-unregistered-dialect",
                                   cl::desc("Allow ops and types of dialects that weft lacks"));
  cl::opt<bool> emit_bytecode("emit-bytecode", cl::desc("Write MLIR bytecode instead of text"));
  if (!tool.ParseFlags(argc, argv, "Parses, verifies and prints MLIR\n")) return 1;
  return tool.Run([&](std::string_view name, std::string_view contents,
                      mlir::MLIRContext& context) -> std::optional<std::string> {
    context.allowUnregisteredDialects(allow_unregistered);
    const mlir::OwningOpRef<mlir::ModuleOp> module = ParseModule(name, contents, context);
    if (!module) return std::nullopt;
    std::string output;
    llvm::raw_string_ostream stream(output);
    if (!emit_bytecode) {
      module.get().print(stream, mlir::OpPrintingFlags().assumeVerified());
    } else if (failed(mlir::writeBytecodeToFile(*module, stream))) {
      return std::nullopt;
    }
    return output;
  });
}

}  // namespace weft
