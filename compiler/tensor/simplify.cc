#include <cstdint>
#include <utility>

#include "llvm/ADT/DenseMap.h"
#include "weft/compiler/tensor/passes.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft {
namespace {

using dialects::FindCoreOp;
using dialects::IsOp;
using mlir::Operation;
using tensor::OpCode;

llvm::ArrayRef<int64_t> ShapeOf(mlir::Value value) {
  return llvm::cast<mlir::RankedTensorType>(value.getType()).getShape();
}

// The operand of the broadcast that gives `value`, if the types say all that it does. Else null.
mlir::Value BroadcastSource(mlir::Value value) {
  Operation* op = value.getDefiningOp();
  const tensor::OpDef* def = op != nullptr ? FindCoreOp(op->getName()) : nullptr;
  if (def == nullptr || (def->code != OpCode::kBroadcast && def->code != OpCode::kBroadcastLike))
    return nullptr;
  if (dialects::HasAttributeOperands(op)) return nullptr;
  const mlir::Value source = op->getOperand(0);
  const llvm::ArrayRef<int64_t> shape = ShapeOf(value);
  if (def->code == OpCode::kBroadcastLike && mlir::ShapedType::isDynamicShape(shape))
    return nullptr;
  // Broadcasting a dynamic extent to 1 checks that it is 1, which no reader would.
  for (const auto [from, to] : llvm::zip(llvm::reverse(ShapeOf(source)), llvm::reverse(shape))) {
    if (mlir::ShapedType::isDynamic(from) && to == 1) return nullptr;
  }
  const auto inferred = dialects::InferMlirTypes(dialects::ReadCoreOp(op), op->getOperandTypes());
  return inferred->front() == value.getType() ? source : nullptr;
}

bool BroadcastsOperands(OpCode code) {
  using enum OpCode;
  return llvm::is_contained(
      {kAdd, kSub, kMul, kDiv, kRem, kPow, kMax, kMin, kAnd, kOr, kXor, kEqual, kLess, kLessEqual,
       kGreater, kGreaterEqual, kWhere, kClip, kMatmul},
      code);
}

// A product broadcasts all but the last two axes.
bool HasSameMatrices(mlir::Value a, mlir::Value b) {
  return ShapeOf(a).size() >= 2 && ShapeOf(a).take_back(2) == ShapeOf(b).take_back(2);
}

void BypassOperands(Operation* op, OpCode code) {
  for (mlir::OpOperand& operand : op->getOpOperands()) {
    const mlir::Value source = BroadcastSource(operand.get());
    if (!source || (code == OpCode::kMatmul && !HasSameMatrices(source, operand.get()))) continue;
    const tensor::Op read = dialects::ReadCoreOp(op);
    llvm::SmallVector<mlir::Type> types(op->getOperandTypes());
    const auto before = dialects::InferMlirTypes(read, types);
    types[operand.getOperandNumber()] = source.getType();
    const auto after = dialects::InferMlirTypes(read, types);
    if (after.ok() && *after == *before) operand.set(source);
  }
}

// Removes the dead ops inside `op`, and returns whether `op` does nothing but give its results.
bool RemoveDeadOpsIn(Operation* op) {
  bool holds_only_pure_ops = true;
  for (mlir::Region& region : op->getRegions()) {
    for (mlir::Block& block : region) {
      for (Operation& inner : llvm::make_early_inc_range(llvm::reverse(block))) {
        if (IsOp(&inner, "scf.yield")) continue;
        if (!RemoveDeadOpsIn(&inner)) {
          holds_only_pure_ops = false;
        } else if (inner.use_empty()) {
          inner.erase();
        }
      }
    }
  }
  // Placement has yet to check these two, and an unread one may still pin its operand.
  if (IsOp(op, dialects::kOnDeviceOp) || IsOp(op, dialects::kDeviceCopyOp)) return false;
  if (IsOp(op, "scf.if") || IsOp(op, "scf.for")) return holds_only_pure_ops;
  return dialects::IsTensorOp(op);
}

class ConstantSinker {
 public:
  void Visit(mlir::Block& block) {
    ++run_;
    for (Operation& op : block) {
      if (IsOp(&op, dialects::kConstantOp)) continue;
      if (FindCoreOp(op.getName()) != nullptr) {
        for (mlir::OpOperand& operand : op.getOpOperands()) Sink(operand);
        continue;
      }
      for (mlir::Region& region : op.getRegions()) {
        for (mlir::Block& inner : region) Visit(inner);
      }
      ++run_;
    }
  }

  void EraseUnread() {
    for (const auto& entry : latest_) {
      if (entry.first->use_empty()) entry.first->erase();
    }
  }

 private:
  struct Clone {
    uint64_t run = 0;
    Operation* op = nullptr;
  };

  // A clone is free: all share the one attribute, in the file and in memory.
  void Sink(mlir::OpOperand& operand) {
    Operation* constant = operand.get().getDefiningOp();
    if (constant == nullptr || !IsOp(constant, dialects::kConstantOp)) return;
    Clone& clone = latest_[constant];
    if (clone.run != run_) clone = {run_, mlir::OpBuilder(operand.getOwner()).clone(*constant)};
    operand.set(clone.op->getResult(0));
  }

  uint64_t run_ = 0;
  llvm::DenseMap<Operation*, Clone> latest_;
};

}  // namespace

void BypassBroadcasts(mlir::ModuleOp module) {
  module.walk([](Operation* op) {
    const tensor::OpDef* def = FindCoreOp(op->getName());
    if (def != nullptr && BroadcastsOperands(def->code)) BypassOperands(op, def->code);
  });
}

void RemoveDeadOps(mlir::ModuleOp module) {
  for (Operation& function : *module.getBody()) RemoveDeadOpsIn(&function);
}

void SinkConstants(mlir::ModuleOp module) {
  ConstantSinker sinker;
  sinker.Visit(*module.getBody());
  sinker.EraseUnread();
}

}  // namespace weft
