#include "weft/mlir_dialects/dialects.h"

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "mlir/IR/DialectImplementation.h"
#include "weft/mlir_dialects/control_syntax.h"
#include "weft/mlir_dialects/gpu_ops.h"
#include "weft/mlir_dialects/kernel_ops.h"
#include "weft/mlir_dialects/tensor_ops.h"
#include "weft/mlir_dialects/tensor_syntax.h"

namespace weft::dialects {
namespace {

struct DialectDef {
  llvm::StringRef name;
  // An open dialect takes any type name, and any op name in quoted form. A closed one takes only
  // the ops of kernel_ops.td, gpu_ops.cc or tensor_ops.h, and these types.
  bool is_open;
  llvm::ArrayRef<llvm::StringRef> types;
};

constexpr std::array<llvm::StringRef, 6> kShapeTypes = {"shape",
                                                        "partial_shape",
                                                        "fixed_rank_shape.0",
                                                        "fixed_rank_shape.1",
                                                        "fixed_rank_shape.2",
                                                        "fixed_rank_shape.3"};
constexpr std::array<llvm::StringRef, 1> kTensorTypes = {"tensor"};
constexpr std::array<llvm::StringRef, 1> kBufferTypes = {"host_buffer"};
constexpr std::array<llvm::StringRef, 2> kGpuTypes = {"tensor", "module"};

constexpr auto kDialects = std::to_array<DialectDef>({
    {"tfrt", true},
    {"tfrt_test", true},
    {"tfrt_dht", true},
    {"tfrt_sht", true},
    {"ts", false, kShapeTypes},
    {"tfrt_tensor", false, kTensorTypes},
    {"ht", false, kBufferTypes},
    {"weft_gpu", false, kGpuTypes},
    {kTensorDialect, false},
});

mlir::TypeID IdOf(const DialectDef& def) {
  static const std::array<mlir::SelfOwningTypeID, kDialects.size()> ids;
  return ids[&def - kDialects.data()];
}

// Ends the message about an op name that has no definition.
std::string SuggestOp(mlir::OperationName name) {
  constexpr unsigned kMostEdits = 3;
  unsigned best_edits = kMostEdits + 1;
  llvm::StringRef best;
  const auto consider = [&](llvm::StringRef known) {
    const unsigned edits =
        name.getStringRef().edit_distance(known, /*AllowReplacements=*/true, kMostEdits);
    if (edits >= best_edits) return;
    best_edits = edits;
    best = known;
  };
  for (const KernelOpDef& def : KernelOpDefs()) consider(def.name);
  for (const GpuOp& op : GpuOp::All()) consider(op.name);
  const std::vector<std::string> tensor_ops = TensorOpNames();
  llvm::for_each(tensor_ops, consider);
  for (const auto known : name.getContext()->getRegisteredOperations()) {
    consider(known.getStringRef());
  }
  return best.empty() ? "" : ("; did you mean '" + best + "'?").str();
}

class KernelDialect : public mlir::Dialect {
 public:
  KernelDialect(const DialectDef& def, mlir::MLIRContext* context)
      : Dialect(def.name, context, IdOf(def)), def_(def) {
    allowUnknownOperations();
    allowUnknownTypes();
    AddOperations(*this);
  }

  static const KernelDialect* Of(mlir::OperationName name) {
    const Dialect* dialect = name.getDialect();
    const auto is_it = [&](const DialectDef& def) { return dialect->getTypeID() == IdOf(def); };
    if (dialect == nullptr || llvm::none_of(kDialects, is_it)) return nullptr;
    return static_cast<const KernelDialect*>(dialect);
  }

  mlir::Type parseType(mlir::DialectAsmParser& parser) const override {
    if (def_.is_open || llvm::is_contained(def_.types, parser.getFullSymbolSpec())) {
      return Dialect::parseType(parser);
    }
    parser.emitError(parser.getNameLoc(), "unknown type !")
        << def_.name << '.' << parser.getFullSymbolSpec() << "; the dialect has " << def_.types;
    return {};
  }

  std::optional<ParseOpHook> getParseOperationHook(llvm::StringRef /*name*/) const override {
    return ParseOpHook(ParseOp);
  }

  llvm::unique_function<void(mlir::Operation*, mlir::OpAsmPrinter&)> getOperationPrinter(
      mlir::Operation* op) const override {
    if (IsTensorOp(op)) {
      if (CheckTensorOp(op).ok()) return &PrintTensorOp;
    } else if (const ControlSyntax* syntax = FindControlSyntax(op->getName().getStringRef())) {
      if (syntax->can_print(op)) return syntax->print;
    } else if (const auto kernel = Find(op->getName()); kernel && kernel->CanPrint(op)) {
      return [kernel = *kernel](mlir::Operation* printed, mlir::OpAsmPrinter& printer) {
        kernel.Print(printed, printer);
      };
    } else if (const GpuOp* gpu = GpuOp::Find(op->getName().getStringRef());
               gpu != nullptr && gpu->FindMismatch(op).empty()) {
      return std::bind_front(&GpuOp::Print, gpu);
    }
    return nullptr;
  }

  mlir::LogicalResult Verify(mlir::Operation* op) const {
    if (IsTensorOpName(op->getName()))
      return Report(CheckTensorOp(op), op->getName(), op->getLoc());
    if (const auto kernel = Find(op->getName())) return kernel->Verify(op);
    if (def_.is_open) return mlir::success();
    if (const GpuOp* gpu = GpuOp::Find(op->getName().getStringRef())) {
      const std::string mismatch = gpu->FindMismatch(op);
      return mismatch.empty() ? mlir::success() : op->emitOpError(mismatch);
    }
    return op->emitOpError("is unknown") << SuggestOp(op->getName());
  }

 private:
  static mlir::ParseResult ParseOp(mlir::OpAsmParser& parser, mlir::OperationState& state) {
    if (IsTensorOpName(state.name)) return ParseTensorOp(parser, state);
    if (const auto kernel = Of(state.name)->Find(state.name)) return kernel->Parse(parser, state);
    if (const ControlSyntax* syntax = FindControlSyntax(state.name.getStringRef())) {
      return syntax->parse(parser, state);
    }
    if (const GpuOp* gpu = GpuOp::Find(state.name.getStringRef())) return gpu->Parse(parser, state);
    const std::string suggestion = SuggestOp(state.name);
    return parser.emitError(parser.getNameLoc(), "is unknown")
           << (suggestion.empty() ? QuotedFormHint(state.name.getStringRef()) : suggestion);
  }

  std::optional<KernelOp> Find(mlir::OperationName name) const {
    if (const auto found = kernels_.find(name); found != kernels_.end()) return found->second;
    const std::optional<KernelOp> kernel = KernelOp::Find(name);
    kernels_.try_emplace(name, kernel);
    return kernel;
  }

  const DialectDef& def_;
  mutable llvm::DenseMap<mlir::OperationName, std::optional<KernelOp>> kernels_;
};

}  // namespace

void RegisterDialects(mlir::DialectRegistry& registry) {
  for (const DialectDef& def : kDialects) {
    registry.insert(IdOf(def), def.name, [&def](mlir::MLIRContext* context) {
      return context->getOrLoadDialect(
          def.name, IdOf(def), [&] { return std::make_unique<KernelDialect>(def, context); });
    });
  }
}

mlir::LogicalResult VerifyKernelOp(mlir::Operation* op) {
  const KernelDialect* dialect = op->isRegistered() ? nullptr : KernelDialect::Of(op->getName());
  return dialect == nullptr ? mlir::success() : dialect->Verify(op);
}

std::string QuotedFormHint(llvm::StringRef name) {
  return ("; name a kernel that has no op definition in quotes: \"" + name +
          "\"(operands) : (types) -> types")
      .str();
}

}  // namespace weft::dialects
