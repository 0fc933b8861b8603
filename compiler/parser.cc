#include "weft/compiler/parser.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "weft/compiler/bytecode.h"
#include "weft/compiler/locations.h"
#include "weft/compiler/text_limits.h"
#include "weft/compiler/tokenizer.h"
#include "weft/executor/format/reader.h"
#include "weft/mlir_dialects/dialects.h"

namespace weft {
namespace {

// The dialects of MLIR 21 other than builtin, func, arith and scf. Sorted.
constexpr auto kRefusedDialects = std::to_array<std::string_view>({"acc",
                                                                   "affine",
                                                                   "amdgpu",
                                                                   "amx",
                                                                   "arm_neon",
                                                                   "arm_sme",
                                                                   "arm_sve",
                                                                   "async",
                                                                   "bufferization",
                                                                   "cf",
                                                                   "complex",
                                                                   "dlti",
                                                                   "emitc",
                                                                   "gpu",
                                                                   "index",
                                                                   "irdl",
                                                                   "linalg",
                                                                   "llvm",
                                                                   "math",
                                                                   "memref",
                                                                   "mesh",
                                                                   "ml_program",
                                                                   "mpi",
                                                                   "nvgpu",
                                                                   "nvvm",
                                                                   "omp",
                                                                   "pdl",
                                                                   "pdl_interp",
                                                                   "ptr",
                                                                   "quant",
                                                                   "rocdl",
                                                                   "shape",
                                                                   "smt",
                                                                   "sparse_tensor",
                                                                   "spirv",
                                                                   "tensor",
                                                                   "tosa",
                                                                   "transform",
                                                                   "ub",
                                                                   "vector",
                                                                   "x86vector",
                                                                   "xegpu",
                                                                   "xevm"});
static_assert(std::ranges::is_sorted(kRefusedDialects));

// Why the op `name` is refused; empty if it is not.
std::string Refusal(llvm::StringRef name) {
  const auto [dialect, rest] = name.split('.');
  if (rest.empty() || !std::ranges::binary_search(kRefusedDialects, std::string_view(dialect))) {
    return "";
  }
  return ("'" + name + "' belongs to the dialect '" + dialect +
          "', which weft does not run; of MLIR's own dialects it runs func, arith and scf")
      .str();
}

// MLIR's message about a custom op of an unregistered dialect tells the user to register it.
mlir::LogicalResult RewordUnknownDialect(mlir::Diagnostic& diagnostic) {
  const std::string message = diagnostic.str();
  const llvm::StringRef name =
      llvm::StringRef(message).split("' not found for custom op '").second.split('\'').first;
  if (!name.empty()) {
    std::string reworded = Refusal(name);
    if (reworded.empty()) {
      reworded = "custom op '" + name.str() + "' is unknown" + dialects::QuotedFormHint(name);
    }
    diagnostic = mlir::Diagnostic(diagnostic.getLocation(), diagnostic.getSeverity());
    diagnostic << reworded;
  }
  return mlir::failure();  // Passes it on to the next handler.
}

mlir::Location Locate(std::string_view name, std::string_view text, size_t offset,
                      mlir::MLIRContext& context) {
  const std::string_view before = text.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;  // npos becomes 0.
  return mlir::FileLineColLoc::get(&context, name, std::ranges::count(before, '\n') + 1,
                                   offset - line_start + 1);
}

// Recording where each op is written is slow, so only the programs that need it are parsed again.
mlir::OwningOpRef<mlir::ModuleOp> ParseAndPlace(const llvm::SourceMgr& sources,
                                                const mlir::ParserConfig& config,
                                                mlir::Location module_location) {
  mlir::Block parsed;
  mlir::AsmParserState state;
  if (failed(mlir::parseAsmSourceFile(sources, &parsed, config, &state))) return nullptr;
  for (mlir::Operation& op : parsed) PlaceOps(&op, sources, state);
  return mlir::detail::constructContainerOpForParserIfNecessary<mlir::ModuleOp>(
      &parsed, config.getContext(), module_location);
}

mlir::OwningOpRef<mlir::ModuleOp> ParseText(std::string_view name, std::string_view saved,
                                            mlir::MLIRContext& context, UnplacedOps unplaced) {
  std::unique_ptr<llvm::MemoryBuffer> buffer = CopyForMlir(saved, name);
  const std::string_view text = buffer->getBuffer();
  if (const std::optional<PassedLimit> limit = FindPassedLimit(text)) {
    mlir::emitError(Locate(name, text, limit->offset, context), limit->message);
    return nullptr;
  }
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(buffer), {});
  const mlir::ScopedDiagnosticHandler reword(&context, &RewordUnknownDialect);
  const mlir::ParserConfig config(&context, /*verifyAfterParse=*/false);
  auto module = mlir::parseSourceFile<mlir::ModuleOp>(sources, config);
  if (!module || failed(Verify(*module))) return nullptr;
  if (unplaced == UnplacedOps::kKeep || !HasUnplacedOp(*module)) return module;
  const mlir::Location location = module->getLoc();
  module = nullptr;
  return ParseAndPlace(sources, config, location);
}

}  // namespace

std::unique_ptr<mlir::MLIRContext> NewContext() {
  mlir::DialectRegistry registry;
  registry.insert<mlir::arith::ArithDialect, mlir::func::FuncDialect, mlir::scf::SCFDialect>();
  dialects::RegisterDialects(registry);
  auto context =
      std::make_unique<mlir::MLIRContext>(registry, mlir::MLIRContext::Threading::DISABLED);
  context->allowUnregisteredDialects();
  context->printOpOnDiagnostic(false);
  return context;
}

void EmitFileError(std::string_view name, const Status& error, mlir::MLIRContext& context) {
  mlir::emitError(mlir::FileLineColLoc::get(&context, name, 0, 0), error.message());
}

mlir::OwningOpRef<mlir::ModuleOp> ParseModule(std::string_view name, std::string_view contents,
                                              mlir::MLIRContext& context, UnplacedOps unplaced) {
  Status problem;
  if (LooksCompiled(contents)) {
    problem = ReadProgram(contents, nullptr).status();
    if (problem.ok()) problem = {StatusCode::kInvalidArgument, "expected MLIR, found a .weft file"};
  } else if (IsUtf16(contents)) {
    problem = {StatusCode::kInvalidArgument, kUtf16Message};
  } else if (IsBytecode(contents)) {
    const Result<std::string> text = BytecodeToText(contents, context);
    if (text.ok()) return ParseText(name, *text, context, UnplacedOps::kKeep);
    problem = text.status();
  } else {
    return ParseText(name, contents, context, unplaced);
  }
  EmitFileError(name, problem, context);
  return nullptr;
}

mlir::LogicalResult Verify(mlir::Operation* root) {
  int errors = 0;
  root->walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation* op) {
    const std::string refusal = Refusal(op->getName().getStringRef());
    if (!refusal.empty()) op->emitError(refusal);
    if (!refusal.empty() || failed(dialects::VerifyKernelOp(op))) ++errors;
    return errors < kMaxErrors ? mlir::WalkResult::advance() : mlir::WalkResult::interrupt();
  });
  return errors == 0 ? mlir::verify(root) : mlir::failure();
}

}  // namespace weft
