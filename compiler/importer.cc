#include "weft/compiler/importer.h"

#include <vector>

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "weft/compiler/attributes.h"
#include "weft/compiler/locations.h"
#include "weft/compiler/lower_standard.h"
#include "weft/compiler/parser.h"
#include "weft/compiler/text_limits.h"
#include "weft/mlir_dialects/dialects.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft {
namespace {

class Importer {
 public:
  Importer(const ProgramDef& program, mlir::MLIRContext& context)
      : program_(program),
        builder_(&context),
        attributes_(DecodeAttributes(program, context)),
        types_(program.strings.size()) {}

  mlir::LogicalResult AddFunction(const FunctionDef& def, mlir::ModuleOp module) {
    const mlir::Location location = Locate(def.location);
    llvm::SmallVector<mlir::Type> arguments;
    llvm::SmallVector<mlir::Type> results;
    if (failed(
            AppendTypes(Range{0, def.argument_count}.In(def.value_types), location, arguments)) ||
        failed(AppendTypes(def.result_types, location, results))) {
      return mlir::failure();
    }
    auto function = mlir::func::FuncOp::create(location, program_.strings[def.name],
                                               builder_.getFunctionType(arguments, results));
    module.push_back(function);
    if (!def.labels.empty()) SetLabels(function, def.labels);
    if (def.kind == FunctionKind::kNative) {
      function.setPrivate();
      function->setAttr(dialects::kNativeAttribute, builder_.getUnitAttr());
      return mlir::success();
    }
    if (def.kind == FunctionKind::kSync) {
      function->setAttr(dialects::kSyncAttribute, builder_.getUnitAttr());
    }
    return Fill(function.getBody(), def);
  }

 private:
  mlir::Location Locate(const LocationDef& def) {
    mlir::Location position = builder_.getUnknownLoc();
    if (def.file != kNoId) {
      position = mlir::FileLineColLoc::get(String(def.file), def.line, def.column);
    }
    if (def.debug_name != kNoId) return WrapPosition(position, String(def.debug_name));
    return def.is_plain ? position : WrapPosition(position, nullptr);
  }

  mlir::StringAttr String(StringId id) { return builder_.getStringAttr(program_.strings[id]); }

  void SetLabels(mlir::func::FuncOp function, std::span<const LabelDef> labels) {
    llvm::SmallVector<mlir::DictionaryAttr> all;
    for (const auto [name, shape] : labels) {
      mlir::NamedAttrList attributes;
      if (name != kNoId) attributes.append(dialects::kNameAttribute, String(name));
      if (shape != kNoId) attributes.append(dialects::kShapeAttribute, String(shape));
      all.push_back(attributes.getDictionary(builder_.getContext()));
    }
    function.setAllArgAttrs(llvm::ArrayRef(all).take_front(function.getNumArguments()));
    function.setAllResultAttrs(llvm::ArrayRef(all).drop_front(function.getNumArguments()));
  }

  mlir::LogicalResult AppendTypes(std::span<const StringId> ids, mlir::Location location,
                                  llvm::SmallVectorImpl<mlir::Type>& types) {
    for (const StringId id : ids) {
      const std::string& name = program_.strings[id];
      if (!types_[id] && !FindPassedLimit(name)) {
        const mlir::ScopedDiagnosticHandler silence(builder_.getContext(),
                                                    [](mlir::Diagnostic&) {});
        types_[id] = mlir::parseType(name, builder_.getContext());
      }
      if (!types_[id]) return mlir::emitError(location, "'") << name << "' is not an MLIR type";
      types.push_back(types_[id]);
    }
    return mlir::success();
  }

  mlir::LogicalResult Fill(mlir::Region& region, const FunctionDef& def) {
    const mlir::Location location = Locate(def.location);
    llvm::SmallVector<mlir::Type> types;
    if (failed(AppendTypes(def.value_types, location, types))) return mlir::failure();
    mlir::Block& block = region.emplaceBlock();
    std::vector<mlir::Value> values;
    for (ValueId id = 0; id < def.argument_count; ++id) {
      values.push_back(block.addArgument(types[id], location));
    }

    for (const OpDef& op : def.ops) {
      const llvm::StringRef name = program_.strings[op.name];
      builder_.getContext()->getOrLoadDialect(name.split('.').first);
      mlir::OperationState state(Locate(op.location), name);
      if (name.empty() || IsStandardOp(state.name) ||
          state.name.getDialectNamespace() == dialects::kTensorDialect) {
        return mlir::emitError(state.location, "MLIR cannot name the kernel '") << name << "'";
      }
      for (const ValueId id : op.operands.In(def.operands)) state.addOperands(values[id]);
      state.addTypes(llvm::ArrayRef(types).slice(op.results.begin, op.results.size));
      for (const NamedAttribute attribute : op.attributes.In(def.attributes)) {
        if (program_.strings[attribute.name].empty() || !attributes_[attribute.value]) {
          return mlir::emitError(state.location, "MLIR cannot spell an attribute of '")
                 << name << "'";
        }
        state.addAttribute(String(attribute.name), attributes_[attribute.value]);
      }
      for (const FunctionId id : op.regions.In(def.regions)) {
        if (failed(Fill(*state.addRegion(), program_.functions[id]))) return mlir::failure();
      }
      if (name == "tfrt.if" && op.regions.size == 1) state.addRegion();
      block.push_back(mlir::Operation::create(state));
      llvm::append_range(values, block.back().getResults());
    }

    mlir::OperationState end(Locate(def.return_location), dialects::kReturnOp);
    for (const ValueId id : def.returned) end.addOperands(values[id]);
    block.push_back(mlir::Operation::create(end));
    return mlir::success();
  }

  const ProgramDef& program_;
  mlir::Builder builder_;
  const std::vector<mlir::Attribute> attributes_;
  std::vector<mlir::Type> types_;  // By StringId, once parsed.
};

}  // namespace

mlir::OwningOpRef<mlir::ModuleOp> ImportProgram(const ProgramDef& program,
                                                mlir::MLIRContext& context) {
  for (const char* dialect : {"func", "tfrt"}) context.getOrLoadDialect(dialect);
  mlir::OwningOpRef<mlir::ModuleOp> module =
      mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
  if (program.target != kNoId) {
    module.get()->setAttr(dialects::kCompiledForAttribute,
                          mlir::StringAttr::get(&context, program.strings[program.target]));
  }
  Importer importer(program, context);
  for (const FunctionDef& function : program.functions) {
    if (function.kind == FunctionKind::kRegion) continue;
    if (failed(importer.AddFunction(function, *module))) return nullptr;
  }
  if (failed(Verify(*module))) return nullptr;
  return module;
}

}  // namespace weft
