#include "weft/mlir_dialects/tensor_syntax.h"

#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::dialects {
namespace {

using Types = llvm::SmallVector<mlir::Type, 3>;

// `A, B`, `A, B -> R` or `(A, B) -> R`. One type stands for all operands, or with none the result.
mlir::ParseResult ParseTypes(mlir::OpAsmParser& parser, size_t operand_count, Types& operands,
                             Types& results) {
  if (parser.parseColonTypeList(operands)) return mlir::failure();
  if (const auto function = llvm::dyn_cast<mlir::FunctionType>(operands[0]);
      function && operands.size() == 1) {
    operands = Types(function.getInputs());
    results = Types(function.getResults());
    return mlir::success();
  }
  if (operand_count == 0) {
    results.swap(operands);
    return mlir::success();
  }
  if (operands.size() == 1) operands.resize(operand_count, operands[0]);
  return parser.parseOptionalArrowTypeList(results);
}

}  // namespace

mlir::LogicalResult Report(const Status& status, mlir::OperationName name,
                           mlir::Location location) {
  if (status.ok()) return mlir::success();
  return mlir::emitError(location) << name << ": " << llvm::Twine(status.message());
}

mlir::ParseResult ParseTensorOp(mlir::OpAsmParser& parser, mlir::OperationState& state) {
  if (state.name.getStringRef() == kConstantOp) {
    mlir::Attribute value;
    if (parser.parseAttribute(value, kValueAttribute, state.attributes) ||
        parser.parseOptionalAttrDict(state.attributes)) {
      return mlir::failure();
    }
  } else {
    llvm::SmallVector<mlir::OpAsmParser::UnresolvedOperand, 3> operands;
    Types operand_types;
    Types result_types;
    if (parser.parseOperandList(operands) || parser.parseOptionalAttrDict(state.attributes) ||
        ParseTypes(parser, operands.size(), operand_types, result_types) ||
        parser.resolveOperands(operands, operand_types, parser.getNameLoc(), state.operands)) {
      return mlir::failure();
    }
    state.addTypes(result_types);
  }
  if (!state.types.empty()) return mlir::success();
  const auto inferred = InferResults(state.name, state.attributes,
                                     mlir::ValueRange(state.operands).getTypes(), nullptr);
  if (inferred.ok()) state.addTypes(*inferred);
  return Report(inferred.status(), state.name, state.location);
}

void PrintTensorOp(mlir::Operation* op, mlir::OpAsmPrinter& printer) {
  if (IsOp(op, kConstantOp)) {
    printer << ' ' << op->getAttr(kValueAttribute);
    printer.printOptionalAttrDict(op->getAttrs(), {kValueAttribute});
    return;
  }
  if (op->getNumOperands() != 0) printer << ' ' << op->getOperands();
  printer.printOptionalAttrDict(op->getAttrs());
  printer << " : ";
  const mlir::Type first = op->getResult(0).getType();
  const bool is_uniform =
      op->getNumResults() == 1 &&
      llvm::all_of(op->getOperandTypes(), [&](mlir::Type type) { return type == first; });
  const auto inferred = InferResults(op->getName(), op->getAttrs(), op->getOperandTypes(), first);
  if (is_uniform && inferred->front() == first) {
    printer << first;
  } else {
    printer.printFunctionalType(op);
  }
}

}  // namespace weft::dialects
