#include "weft/compiler/lower_standard.h"

#include "llvm/ADT/SetVector.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "weft/compiler/lower_arith.h"
#include "weft/compiler/scalar_builder.h"
#include "weft/mlir_dialects/dialects.h"

namespace weft {
namespace {

namespace scf = mlir::scf;
using mlir::Block;
using mlir::Operation;
using mlir::Region;
using mlir::Value;
using mlir::ValueRange;
using Values = llvm::SmallVector<Value>;

// Removes the last op of `block`, and returns its operands.
Values TakeTerminator(Block& block) {
  Values operands(block.back().getOperands());
  block.back().erase();
  return operands;
}

// Gives each region an argument for every value that one of them uses from outside, and returns
// those values. Regions further in are isolated already.
Values Isolate(llvm::ArrayRef<Region*> regions) {
  llvm::SetVector<Value> captured;
  for (Region* region : regions) {
    for (Operation& op : region->getOps()) {
      for (Value operand : op.getOperands()) {
        if (operand.getParentRegion() != region) captured.insert(operand);
      }
    }
  }
  for (Region* region : regions) {
    if (region->empty()) continue;
    llvm::DenseMap<Value, Value> inside;
    for (const Value value : captured) {
      inside[value] = region->addArgument(value.getType(), value.getLoc());
    }
    for (Operation& op : region->getOps()) {
      for (mlir::OpOperand& use : op.getOpOperands()) {
        if (const Value argument = inside.lookup(use.get())) use.set(argument);
      }
    }
  }
  return Values(captured.getArrayRef());
}

class ControlBuilder : public ScalarBuilder {
 public:
  explicit ControlBuilder(Operation* op) : ScalarBuilder(op), op_(op) {}

  Values If(scf::IfOp op) {
    return Branch("tfrt.if", op.getCondition(), {&op.getThenRegion(), &op.getElseRegion()});
  }

  Values Switch(scf::IndexSwitchOp op) {
    llvm::SmallVector<Region*> regions;
    Value position = Integer(getI32Type(), op.getNumCases());
    for (const auto [label, region] : llvm::zip(op.getCases(), op.getCaseRegions())) {
      const Value matches = Compare("equal", op.getArg(), Integer(getIndexType(), label));
      position = Apply("select", {matches, Integer(getI32Type(), std::ssize(regions)), position});
      regions.push_back(&region);
    }
    regions.push_back(&op.getDefaultRegion());
    return Branch("tfrt.case", position, regions);
  }

  Values For(scf::ForOp op) {
    const Value enter = Compare("less", op.getLowerBound(), op.getUpperBound());
    const std::optional<llvm::APInt> known_step = ConstantOf(op.getStep());
    const Value step = known_step && known_step->isStrictlyPositive()
                           ? op.getStep()
                           : Apply("loop_step", op.getStep());
    Values carried = TakeTerminator(*op.getBody());
    setInsertionPointToEnd(op.getBody());
    const Value next = Apply("add", {op.getInductionVar(), step});
    Value again = Compare("less", next, op.getUpperBound());
    if (!known_step || !known_step->isOne()) {
      // The counter may wrap around.
      again = Apply("and", {again, Compare("greater", next, op.getInductionVar())});
    }
    carried.insert(carried.begin(), next);
    Values initial = {op.getLowerBound()};
    llvm::append_range(initial, op.getInitArgs());
    return Values(llvm::drop_begin(Loop(enter, initial, op.getRegion(), carried, again)));
  }

  // The condition runs once before the loop, and then at the end of each pass.
  Values While(scf::WhileOp op) {
    Block& condition = *op.getBeforeBody();
    Block& body = *op.getAfterBody();
    mlir::IRMapping first;
    first.map(condition.getArguments(), op.getInits());
    for (Operation& step : condition.without_terminator()) clone(step, first);
    Values initial;
    for (const Value value : condition.back().getOperands()) {
      initial.push_back(first.lookupOrDefault(value));
    }

    const Values yielded = TakeTerminator(body);
    for (auto [argument, value] : llvm::zip(condition.getArguments(), yielded)) {
      argument.replaceAllUsesWith(value);
    }
    const Values next = TakeTerminator(condition);
    body.getOperations().splice(body.end(), condition.getOperations());
    return Loop(initial.front(), ValueRange(initial).drop_front(), op.getAfter(),
                ValueRange(next).drop_front(), next.front());
  }

  Values Inline(scf::ExecuteRegionOp op) {
    Block& body = op.getRegion().front();
    Values results = TakeTerminator(body);
    op->getBlock()->getOperations().splice(op->getIterator(), body.getOperations());
    return results;
  }

  Values Call(mlir::func::CallOp op) {
    return Create("tfrt.call", op.getOperands(), op.getResultTypes(),
                  getNamedAttr("callee", op.getCalleeAttr()))
        ->getResults();
  }

  Operation* Return(ValueRange values) { return Create(dialects::kReturnOp, values, {}); }

 private:
  Operation* CreateWithRegions(llvm::StringRef name, ValueRange operands, mlir::TypeRange results,
                               llvm::ArrayRef<Region*> regions) {
    setInsertionPoint(op_);
    Operation* created = Create(name, operands, results, {}, regions.size());
    for (auto [target, source] : llvm::zip(created->getRegions(), regions)) {
      target.takeBody(*source);
    }
    return created;
  }

  Values Branch(llvm::StringRef name, Value selector, llvm::ArrayRef<Region*> regions) {
    for (Region* region : regions) {
      if (region->empty()) continue;
      setInsertionPointToEnd(&region->front());
      Return(TakeTerminator(region->front()));
    }
    Values operands = Isolate(regions);
    operands.insert(operands.begin(), selector);
    return CreateWithRegions(name, operands, op_->getResultTypes(), regions)->getResults();
  }

  // `body` has no terminator yet. Returns what the loop makes of `initial`.
  Values Loop(Value enter, ValueRange initial, Region& body, ValueRange next, Value again) {
    setInsertionPointToEnd(&body.front());
    Operation* end = Return(next);
    end->insertOperands(next.size(), again);
    Values operands = {enter};
    llvm::append_range(operands, initial);
    llvm::append_range(operands, Isolate(&body));
    end->insertOperands(next.size(), body.getArguments().drop_front(initial.size()));

    Operation* loop = CreateWithRegions("tfrt.while", operands,
                                        ValueRange(operands).drop_front().getTypes(), &body);
    loop->setAttr("parallel_iterations", getI64IntegerAttr(1));
    return loop->getResults().take_front(initial.size());
  }

  Operation* op_;
};

bool IsArith(Operation* op) { return op->getName().getDialectNamespace() == "arith"; }

mlir::FailureOr<Values> BuildReplacement(Operation* op) {
  if (IsArith(op)) return LowerArith(op);
  ControlBuilder builder(op);
  if (auto branch = llvm::dyn_cast<scf::IfOp>(op)) return builder.If(branch);
  if (auto branch = llvm::dyn_cast<scf::IndexSwitchOp>(op)) return builder.Switch(branch);
  if (auto loop = llvm::dyn_cast<scf::ForOp>(op)) return builder.For(loop);
  if (auto loop = llvm::dyn_cast<scf::WhileOp>(op)) return builder.While(loop);
  if (auto scope = llvm::dyn_cast<scf::ExecuteRegionOp>(op)) return builder.Inline(scope);
  if (auto call = llvm::dyn_cast<mlir::func::CallOp>(op)) return builder.Call(call);
  builder.Return(op->getOperands());
  return Values();
}

// MLIR checks this only in the regions of ops that it knows.
mlir::LogicalResult CheckDefinedBeforeUse(Operation* op) {
  for (const Value operand : op->getOperands()) {
    Operation* source = operand.getDefiningOp();
    Operation* user = source == nullptr ? nullptr : source->getBlock()->findAncestorOpInBlock(*op);
    if (user != nullptr && !source->isBeforeInBlock(user)) {
      return op->emitOpError("uses a value before its definition");
    }
  }
  return mlir::success();
}

// Whether everything in `region` can be lowered, as far as its structure goes.
mlir::LogicalResult CheckRegion(Region& region, unsigned condition_depth) {
  Operation* owner = region.getParentOp();
  if (!region.empty() && !region.hasOneBlock()) {
    return owner->emitOpError("has a region with several blocks, which is not supported");
  }
  if (llvm::isa<scf::WhileOp>(owner) && region.getRegionNumber() == 0 &&
      ++condition_depth > kMaxConditionDepth) {
    return owner->emitOpError("nests in the conditions of other loops more than ")
           << kMaxConditionDepth << " deep";
  }
  for (Operation& op : region.getOps()) {
    if (IsStandardOp(op.getName()) && !IsArith(&op) &&
        !llvm::isa<scf::IfOp, scf::IndexSwitchOp, scf::ForOp, scf::WhileOp, scf::ExecuteRegionOp,
                   scf::YieldOp, scf::ConditionOp, mlir::func::CallOp, mlir::func::ReturnOp>(op)) {
      return op.emitOpError(
          "is not supported; besides kernels and scalar arith, a function may hold func.call, "
          "func.return, scf.if, scf.index_switch, scf.for, scf.while and scf.execute_region");
    }
    if (failed(CheckDefinedBeforeUse(&op))) return mlir::failure();
    for (Region& inner : op.getRegions()) {
      if (failed(CheckRegion(inner, condition_depth))) return mlir::failure();
    }
  }
  if (llvm::isa_and_present<scf::SCFDialect>(owner->getDialect()) && !region.empty() &&
      !llvm::isa<scf::YieldOp, scf::ConditionOp>(region.front().back())) {
    return owner->emitOpError("must end its region with scf.yield");
  }
  return mlir::success();
}

mlir::LogicalResult LowerRegion(Region& region) {
  for (Operation& op : llvm::make_early_inc_range(region.getOps())) {
    for (Region& inner : op.getRegions()) {
      if (failed(LowerRegion(inner))) return mlir::failure();
    }
    // A terminator of scf is replaced with its parent.
    if (!IsStandardOp(op.getName()) || llvm::isa<scf::YieldOp, scf::ConditionOp>(op)) continue;
    const mlir::FailureOr<Values> replacement = BuildReplacement(&op);
    if (failed(replacement)) return mlir::failure();
    op.replaceAllUsesWith(*replacement);
    op.erase();
  }
  return mlir::success();
}

}  // namespace

bool IsStandardOp(mlir::OperationName name) {
  return name.isRegistered() &&
         llvm::is_contained({"arith", "builtin", "func", "scf"}, name.getDialectNamespace());
}

mlir::LogicalResult LowerStandardOps(Region& body) {
  if (failed(CheckRegion(body, 0))) return mlir::failure();
  body.getContext()->getOrLoadDialect("tfrt");
  return LowerRegion(body);
}

}  // namespace weft
