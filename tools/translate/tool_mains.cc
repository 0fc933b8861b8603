#include "weft/tools/translate/tool_mains.h"

#include <memory>
#include <optional>
#include <string>

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Support/ToolUtilities.h"
#include "weft/compiler/parser.h"
#include "weft/compiler/source_files.h"
#include "weft/compiler/tokenizer.h"
#include "weft/compiler/translation.h"
#include "weft/tools/common/error_printer.h"
#include "weft/tools/common/files.h"
#include "weft/tools/common/tool_main.h"

namespace weft::tools {
namespace {

namespace cl = llvm::cl;

// Makes the output for one input, or nothing after an error.
using Step = llvm::function_ref<std::optional<std::string>(const Source& source,
                                                           mlir::MLIRContext& context)>;

// What the two tools share. LLVM's flags are global, so a process can have only one.
class Tool {
 public:
  Tool() { mlir::registerAsmPrinterCLOptions(); }

  bool ParseFlags(int argc, char** argv, llvm::StringRef overview) {
    errors_ = std::make_unique<ErrorPrinter>(llvm::sys::path::filename(argv[0]).str());
    return cl::ParseCommandLineOptions(argc, argv, overview, &llvm::errs());
  }

  int Fail(std::string_view message) const {
    return RunTool(*errors_, [&] { return Status(StatusCode::kInvalidArgument, message); });
  }

  int Run(Step step) const {
    bool succeeded = false;
    const int status = RunTool(*errors_, [&] { return Translate(step, succeeded); });
    return succeeded ? status : kExitFailure;
  }

 private:
  // Returns a failure to read or write. MLIR prints the errors in the input itself.
  Status Translate(Step step, bool& succeeded) const {
    WEFT_RETURN_IF_ERROR(CheckNotInput(output_, input_));
    WEFT_ASSIGN_OR_RETURN(const InputFile input, ReadInput(input_));
    std::string text;
    llvm::raw_string_ostream stream(text);
    const llvm::StringRef marker = split_ ? mlir::kDefaultSplitMarker : "";
    succeeded = mlir::succeeded(mlir::splitAndProcessBuffer(
        llvm::MemoryBuffer::getMemBuffer(WithoutByteOrderMark(input.contents), input.name),
        [&](std::unique_ptr<llvm::MemoryBuffer> piece, llvm::raw_ostream& out) {
          return RunPiece(step, {piece->getBufferIdentifier(), piece->getBuffer(), input.folder},
                          out);
        },
        stream, marker, marker));
    // The pieces that succeeded are shown, but a file is written whole or not at all.
    if (!succeeded && output_ != "-") return {};
    return WriteOutput(output_, [&](const ByteSink& write) { write(text); });
  }

  mlir::LogicalResult RunPiece(Step step, const Source& source, llvm::raw_ostream& out) const {
    SourceFiles files;
    files.Add(source.name, source.contents);
    const std::unique_ptr<mlir::MLIRContext> context = NewContext();
    const auto run = [&] {
      const mlir::ScopedDiagnosticHandler load(context.get(), [&](mlir::Diagnostic& diagnostic) {
        files.AddFilesOf(diagnostic);
        return mlir::failure();  // Passes it on to the next handler.
      });
      const auto output = step(source, *context);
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

  std::unique_ptr<ErrorPrinter> errors_;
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
  if (!tool.ParseFlags(argc, argv, "Translates between MLIR and .weft files\n"))
    return kExitFailure;
  if (compile == decompile) return tool.Fail("give exactly one of -mlir-to-bef and -bef-to-mlir");
  if (compile) {
    return tool.Run([](const Source& source, mlir::MLIRContext& context) {
      return MlirToWeft(source, context);
    });
  }
  return tool.Run([](const Source& source, mlir::MLIRContext& context) {
    return WeftToMlir(source.name, source.contents, context, mlir::OpPrintingFlags());
  });
}

int TfrtOptMain(int argc, char** argv) {
  Tool tool;
  cl::opt<bool> allow_unregistered("allow-unregistered-dialect",
                                   cl::desc("Allow ops and types of dialects that weft lacks"));
  cl::opt<bool> emit_bytecode("emit-bytecode", cl::desc("Write MLIR bytecode instead of text"));
  if (!tool.ParseFlags(argc, argv, "Parses, verifies and prints MLIR\n")) return kExitFailure;
  return tool.Run(
      [&](const Source& source, mlir::MLIRContext& context) -> std::optional<std::string> {
        context.allowUnregisteredDialects(allow_unregistered);
        const mlir::OwningOpRef<mlir::ModuleOp> module =
            ParseModule(source.name, source.contents, context, UnplacedOps::kKeep);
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

}  // namespace weft::tools
