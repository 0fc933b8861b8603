#include "weft/mlir_dialects/kernel_ops.h"

#include "llvm/Support/FormatVariadic.h"
#include "mlir/AsmParser/AsmParser.h"

namespace weft::dialects {
namespace {

#define GET_kKernelOps_IMPL
#include "mlir_dialects/kernel_ops.inc"

std::string FindTypeMismatch(llvm::StringRef what, mlir::TypeRange wanted, mlir::TypeRange found) {
  if (found.size() != wanted.size()) {
    return llvm::formatv("expected {0} {1}{2}, but found {3}", wanted.size(), what,
                         wanted.size() == 1 ? "" : "s", found.size());
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (found[i] == wanted[i]) continue;
    return llvm::formatv("{0} #{1} must be {2}{3}, but got '{4}'", what, i, wanted[i],
                         llvm::isa<mlir::OpaqueType>(wanted[i]) ? " type" : "", found[i]);
  }
  return "";
}

bool IsNumber(mlir::Attribute attribute, mlir::Type type) {
  return llvm::isa<mlir::IntegerAttr, mlir::FloatAttr>(attribute) &&
         llvm::cast<mlir::TypedAttr>(attribute).getType() == type;
}

}  // namespace

llvm::ArrayRef<KernelOpDef> KernelOpDefs() { return kKernelOps; }

std::optional<KernelOp> KernelOp::Find(mlir::OperationName name) {
  for (const KernelOpDef& def : kKernelOps) {
    if (name.getStringRef() == def.name) return KernelOp(def, name.getContext());
  }
  return std::nullopt;
}

KernelOp::KernelOp(const KernelOpDef& def, mlir::MLIRContext* context)
    : def_(&def), type_(llvm::cast<mlir::FunctionType>(mlir::parseType(def.type, context))) {
  if (*def.attribute_type != '\0') literal_type_ = mlir::parseType(def.attribute_type, context);
}

llvm::SmallVector<llvm::StringRef, 2> KernelOp::AttributeNames() const {
  if (def_->form == AttributeForm::kNone) return {};
  if (def_->form == AttributeForm::kComplexLiteral) return {"real", "imaginary"};
  return {def_->attribute};
}

bool KernelOp::Accepts(mlir::Attribute attribute) const {
  if (literal_type_) return IsNumber(attribute, literal_type_);
  if (def_->form == AttributeForm::kNamedString) return llvm::isa<mlir::StringAttr>(attribute);
  if (def_->form != AttributeForm::kExtents) return true;
  const mlir::Type i64 = mlir::IntegerType::get(attribute.getContext(), 64);
  const auto array = llvm::dyn_cast<mlir::ArrayAttr>(attribute);
  return array && llvm::all_of(array, [&](mlir::Attribute each) { return IsNumber(each, i64); });
}

std::string KernelOp::DescribeAttribute() const {
  if (literal_type_) return def_->attribute_type;
  return def_->form == AttributeForm::kExtents ? "an array of i64" : "a string";
}

std::string KernelOp::FindMismatch(mlir::Operation* op) const {
  std::string mismatch = FindTypeMismatch("operand", type_.getInputs(), op->getOperandTypes());
  if (mismatch.empty())
    mismatch = FindTypeMismatch("result", type_.getResults(), op->getResultTypes());
  if (!mismatch.empty()) return mismatch;
  if (op->getNumRegions() != 0 || op->getNumSuccessors() != 0) {
    return "requires zero regions and successors";
  }
  for (const llvm::StringRef name : AttributeNames()) {
    const mlir::Attribute attribute = op->getAttr(name);
    if (!attribute) return llvm::formatv("requires attribute '{0}'", name);
    if (Accepts(attribute)) continue;
    return llvm::formatv("attribute '{0}' must be {1}, but got {2}", name, DescribeAttribute(),
                         attribute);
  }
  return "";
}

mlir::LogicalResult KernelOp::Verify(mlir::Operation* op) const {
  if (!def_->is_exact) return mlir::success();
  const std::string mismatch = FindMismatch(op);
  return mismatch.empty() ? mlir::success() : op->emitOpError(mismatch);
}

mlir::ParseResult KernelOp::Parse(mlir::OpAsmParser& parser, mlir::OperationState& state) const {
  // With no operands, a value that follows is the result of the next op.
  if (type_.getNumInputs() != 0) {
    llvm::SmallVector<mlir::OpAsmParser::UnresolvedOperand, 3> operands;
    if (parser.parseOperandList(operands)) return mlir::failure();
    if (operands.size() != type_.getNumInputs()) {
      return parser.emitError(parser.getNameLoc(), "expected ")
             << type_.getNumInputs() << " operands (" << type_.getInputs() << "), but found "
             << operands.size();
    }
    if (parser.resolveOperands(operands, type_.getInputs(), parser.getNameLoc(), state.operands)) {
      return mlir::failure();
    }
  }
  state.addTypes(type_.getResults());
  if (def_->form != AttributeForm::kNamedString) {
    for (const auto [index, name] : llvm::enumerate(AttributeNames())) {
      mlir::Attribute attribute;
      if ((index != 0 && parser.parseComma()) || parser.parseAttribute(attribute, literal_type_)) {
        return mlir::failure();
      }
      state.addAttribute(name, attribute);
    }
  }
  return parser.parseOptionalAttrDict(state.attributes);
}

bool KernelOp::CanPrint(mlir::Operation* op) const {
  return !op->getPropertiesAsAttribute() && FindMismatch(op).empty();
}

void KernelOp::Print(mlir::Operation* op, mlir::OpAsmPrinter& printer) const {
  if (op->getNumOperands() != 0) printer << ' ' << op->getOperands();
  llvm::SmallVector<llvm::StringRef, 2> printed;
  if (def_->form != AttributeForm::kNamedString) printed = AttributeNames();
  for (const auto [index, name] : llvm::enumerate(printed)) {
    printer << (index == 0 ? " " : ", ");
    if (literal_type_) {
      printer.printAttributeWithoutType(op->getAttr(name));
    } else {
      printer.printAttribute(op->getAttr(name));
    }
  }
  printer.printOptionalAttrDict(op->getAttrs(), printed);
}

}  // namespace weft::dialects
