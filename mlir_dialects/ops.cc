// The verifiers of the ops in ops.td.
#include "weft/mlir_dialects/ops.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "weft/mlir_dialects/dialects.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define GET_OP_CLASSES
#include "mlir_dialects/ops.cc.inc"
#pragma GCC diagnostic pop

namespace weft::dialects {
namespace {

using mlir::LogicalResult;
using mlir::TypeRange;
using Types = llvm::SmallVector<mlir::Type>;

LogicalResult Mismatch(mlir::InFlightDiagnostic error, TypeRange wanted, TypeRange found) {
  return error << ": expected (" << wanted << "), found (" << found << ")";
}

// Null if the region has none, which the compiler reports.
ReturnOp ReturnOf(mlir::Region& region) {
  return region.front().empty() ? nullptr : llvm::dyn_cast<ReturnOp>(region.front().back());
}

LogicalResult VerifyArguments(mlir::Region& region, TypeRange wanted) {
  const TypeRange found(region.getArguments());
  if (llvm::equal(found, wanted)) return mlir::success();
  return Mismatch(region.getParentOp()->emitOpError("region arguments don't match its operands"),
                  wanted, found);
}

LogicalResult VerifyRegions(mlir::Operation* op, TypeRange arguments, TypeRange results) {
  for (mlir::Region& region : op->getRegions()) {
    if (region.empty()) continue;
    if (failed(VerifyArguments(region, arguments))) return mlir::failure();
    ReturnOp end = ReturnOf(region);
    if (end && !llvm::equal(end.getOperandTypes(), results)) {
      return Mismatch(end.emitOpError("operand types don't match '") << op->getName() << "' result",
                      results, end.getOperandTypes());
    }
  }
  return mlir::success();
}

LogicalResult VerifyCarried(mlir::Operation* loop, TypeRange carried) {
  if (llvm::equal(loop->getResultTypes(), carried)) return mlir::success();
  return Mismatch(loop->emitOpError("result types don't match the values that it carries"), carried,
                  loop->getResultTypes());
}

LogicalResult VerifyCallTypes(CallOp call, llvm::StringRef what, TypeRange wanted,
                              TypeRange found) {
  if (llvm::equal(found, wanted)) return mlir::success();
  return Mismatch(found.size() == wanted.size()
                      ? call.emitOpError(what + " type mismatch")
                      : call.emitOpError("incorrect number of " + what + "s for callee"),
                  wanted, found);
}

template <typename... Ops>
void AddOwnOperations(mlir::Dialect& dialect) {
  const auto owns = [&](llvm::StringRef name) {
    return name.split('.').first == dialect.getNamespace();
  };
  ((owns(Ops::getOperationName()) ? mlir::RegisteredOperationName::insert<Ops>(dialect) : void()),
   ...);
}

}  // namespace

void AddOperations(mlir::Dialect& dialect) {
  AddOwnOperations<
#define GET_OP_LIST
#include "mlir_dialects/ops.cc.inc"
      >(dialect);
}

LogicalResult ReturnOp::verify() {
  auto function = llvm::dyn_cast<mlir::FunctionOpInterface>((*this)->getParentOp());
  if (!function) return mlir::success();
  const llvm::ArrayRef<mlir::Type> wanted = function.getResultTypes();
  if (getNumOperands() != wanted.size()) {
    return emitOpError("has ") << getNumOperands() << " operands, but enclosing function returns "
                               << wanted.size();
  }
  for (const auto [index, found] : llvm::enumerate(getOperandTypes())) {
    if (found != wanted[index]) {
      return emitError("type of return operand ")
             << index << " (" << found << ") doesn't match function result type (" << wanted[index]
             << ")";
    }
  }
  return mlir::success();
}

LogicalResult CallOp::verifySymbolUses(mlir::SymbolTableCollection& symbolTable) {
  auto callee =
      symbolTable.lookupNearestSymbolFrom<mlir::FunctionOpInterface>(*this, getCalleeAttr());
  if (!callee) return emitOpError("'") << getCallee() << "' does not reference a valid function";
  if (failed(VerifyCallTypes(*this, "operand", callee.getArgumentTypes(), getArgs().getTypes()))) {
    return mlir::failure();
  }
  return VerifyCallTypes(*this, "result", callee.getResultTypes(), getResultTypes());
}

LogicalResult TestCostOp::verify() {
  const auto cost = (*this)->getAttrOfType<mlir::IntegerAttr>(kCostAttribute);
  if (!cost || cost.getValue().isStrictlyPositive()) return mlir::success();
  return emitOpError("cost value must be larger than 0");
}

LogicalResult IfOp::verify() {
  if (getElseRegion().empty() && getNumResults() != 0) {
    return emitError("expected 'else' in 'tfrt.if' with result values");
  }
  return VerifyRegions(*this, getArgs().getTypes(), getResultTypes());
}

LogicalResult CaseOp::verify() {
  const bool valid =
      getBranches() ? !getBranches()->empty() && getBodies().empty() : !getBodies().empty();
  if (!valid) return emitOpError("needs either functions in 'branches' or regions");
  return VerifyRegions(*this, getArgs().getTypes(), getResultTypes());
}

LogicalResult WhileOp::verify() {
  if (getBodies().size() != (getBodyFn() ? 0 : 1)) {
    return emitOpError("needs either the attribute 'body_fn' or one region");
  }
  if (failed(VerifyCarried(*this, getArgs().getTypes()))) return mlir::failure();
  Types returned(getResultTypes());
  returned.push_back(getCondition().getType());
  return VerifyRegions(*this, getArgs().getTypes(), returned);
}

LogicalResult RepeatOp::verify() {
  if (failed(VerifyCarried(*this, getArgs().getTypes()))) return mlir::failure();
  return VerifyRegions(*this, getArgs().getTypes(), getResultTypes());
}

LogicalResult ParallelForOp::verify() {
  Types arguments(2, getStart().getType());
  llvm::append_range(arguments, getArgs().getTypes());
  ReturnOp end = ReturnOf(getBody());
  const bool returns_nothing = end && end.getNumOperands() == 0;
  return VerifyRegions(*this, arguments,
                       returns_nothing ? TypeRange() : TypeRange((*this)->getResults()));
}

LogicalResult DoAsyncOp::verify() {
  return VerifyRegions(*this, getArgs().getTypes(), getResultTypes());
}

LogicalResult BenchmarkOp::verify() {
  if (ReturnOp end = ReturnOf(getBody()); end && end.getNumOperands() != 1) {
    return end.emitOpError("must return exactly one value from a benchmark, but returns ")
           << end.getNumOperands();
  }
  return VerifyArguments(getBody(), getArgs().getTypes());
}

}  // namespace weft::dialects
