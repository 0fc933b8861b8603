#include <vector>

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "weft/compiler/tensor/passes.h"
#include "weft/mlir_dialects/dialects.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft {
namespace {

using dialects::IsOp;
using mlir::Operation;
using mlir::Value;
using mlir::ValueRange;
using mlir::func::FuncOp;

// The op that ends `function`. Null if it has no body, or one that the emitter will refuse.
Operation* ReturnOf(FuncOp function) {
  if (!function || !function.getBody().hasOneBlock() || function.front().empty()) return nullptr;
  Operation* last = &function.front().back();
  return IsOp(last, "func.return") || IsOp(last, dialects::kReturnOp) ? last : nullptr;
}

// Groups the values that might share memory. Whatever flows into a value joins its group, on every
// path and from every call, which errs towards a needless copy but needs no fixed point.
class Sharing {
 public:
  explicit Sharing(mlir::ModuleOp module) : symbols_(module) {
    module.walk([&](Operation* op) { Visit(op); });
    for (const Value value : borrowed_) borrowed_groups_.insert(GroupOf(value));
  }

  const void* GroupOf(Value value) {
    return groups_.getOrInsertLeaderValue(value.getAsOpaquePointer());
  }
  // Whether something outside the call may hold the memory.
  bool IsBorrowed(Value value) { return borrowed_groups_.contains(GroupOf(value)); }

 private:
  void Join(ValueRange as, ValueRange bs) {
    for (const auto [a, b] : llvm::zip(as, bs))
      groups_.unionSets(a.getAsOpaquePointer(), b.getAsOpaquePointer());
  }
  void Borrow(ValueRange values) { llvm::append_range(borrowed_, values); }

  void Visit(Operation* op) {
    const llvm::StringRef dialect = op->getName().getDialectNamespace();
    if (dialect == "scf") return VisitControl(op);
    if (auto function = llvm::dyn_cast<FuncOp>(op)) {
      if (function.isPublic() && !function.isExternal()) Borrow(function.getArguments());
    } else if (auto call = llvm::dyn_cast<mlir::func::CallOp>(op)) {
      VisitCall(call);
    } else if (const tensor::OpDef* def = dialects::FindCoreOp(op->getName())) {
      if (def->is_view) Join(op->getResults(), op->getOperands());
    } else if (IsOp(op, dialects::kConstantOp) ||
               (!dialects::IsTensorOp(op) && dialect != "weft_gpu" &&
                !op->hasAttr(dialects::kFreshAttribute))) {
      Borrow(op->getResults());
    }
  }

  void VisitCall(mlir::func::CallOp call) {
    auto callee = symbols_.lookup<FuncOp>(call.getCalleeAttr().getAttr());
    Operation* end = ReturnOf(callee);
    if (end == nullptr) return Borrow(call.getResults());
    if (callee.isPublic()) return;  // It makes its own copies.
    Join(call.getOperands(), callee.getArguments());
    Join(call.getResults(), end->getOperands());
  }

  void VisitControl(Operation* op) {
    Operation* parent = op->getParentOp();
    if (IsOp(op, "scf.for")) {
      constexpr size_t kBoundsAndStep = 3;
      Join(op->getResults(), op->getOperands().drop_front(kBoundsAndStep));
      Join(op->getResults(), op->getRegion(0).getArguments().drop_front());
    } else if (IsOp(op, "scf.while")) {
      Join(op->getOperands(), op->getRegion(0).getArguments());
      Join(op->getResults(), op->getRegion(1).getArguments());
    } else if (IsOp(op, "scf.condition")) {
      Join(op->getOperands().drop_front(), parent->getResults());
    } else if (IsOp(op, "scf.yield")) {
      Join(op->getOperands(), IsOp(parent, "scf.while")
                                  ? ValueRange(parent->getRegion(0).getArguments())
                                  : ValueRange(parent->getResults()));
    }
  }

  mlir::SymbolTable symbols_;
  llvm::EquivalenceClasses<const void*> groups_;
  std::vector<Value> borrowed_;
  llvm::DenseSet<const void*> borrowed_groups_;
};

}  // namespace

void CopySharedResults(mlir::ModuleOp module) {
  Sharing sharing(module);
  for (FuncOp function : module.getOps<FuncOp>()) {
    Operation* end = ReturnOf(function);
    if (end == nullptr || !function.isPublic()) continue;
    mlir::OpBuilder builder(end);
    llvm::DenseSet<const void*> returned;
    for (mlir::OpOperand& result : end->getOpOperands()) {
      const Value value = result.get();
      if (!sharing.IsBorrowed(value) && returned.insert(sharing.GroupOf(value)).second) continue;
      // This fails only for a value that is not a tensor.
      const Result<Operation*> copy =
          dialects::CreateCoreOp(builder, end->getLoc(), tensor::Op(tensor::OpCode::kCopy), value);
      if (copy.ok()) result.set((*copy)->getResult(0));
    }
  }
}

}  // namespace weft
