#include "weft/compiler/onnx/merge_branches.h"

#include <array>
#include <utility>
#include <vector>

#include "llvm/ADT/DenseMap.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace weft::onnx {
namespace {

using mlir::scf::IfOp;
using Run = std::vector<IfOp>;

// The importer's conditions all come from to_scalar.
mlir::Value TestedBy(IfOp op) { return op.getCondition().getDefiningOp()->getOperand(0); }

std::vector<Run> FindRuns(mlir::Block& block) {
  std::vector<Run> runs;
  llvm::DenseMap<mlir::Value, size_t> open;  // By the tensor that it tests.
  llvm::DenseMap<mlir::Operation*, size_t> run_of;
  for (mlir::Operation& op : block) {
    const auto branch = llvm::dyn_cast<IfOp>(op);
    const mlir::Value tested = branch ? TestedBy(branch) : nullptr;
    op.walk([&](mlir::Operation* reader) {
      for (const mlir::Value operand : reader->getOperands()) {
        const auto source = run_of.find(operand.getDefiningOp());
        if (source == run_of.end()) continue;
        const auto run = open.find(TestedBy(runs[source->second].front()));
        if (run != open.end() && run->second == source->second && run->first != tested)
          open.erase(run);
      }
    });
    if (!branch) continue;
    const auto [run, is_new] = open.try_emplace(tested, runs.size());
    if (is_new) runs.emplace_back();
    runs[run->second].push_back(branch);
    run_of[&op] = run->second;
  }
  return runs;
}

void Merge(Run& run) {
  std::array<mlir::Region, 2> sides;
  std::array<std::vector<mlir::Operation*>, 2> yields;
  for (const auto [i, side] : llvm::enumerate(sides)) {
    mlir::Block& merged = side.emplaceBlock();
    for (IfOp op : run) {
      mlir::Block& block = op->getRegion(i).front();
      yields[i].push_back(&block.back());
      merged.getOperations().splice(merged.end(), block.getOperations());
    }
  }

  std::vector<mlir::Value> kept;
  std::array<std::vector<mlir::Value>, 2> yielded;
  for (const auto [member, op] : llvm::enumerate(run)) {
    for (mlir::OpResult result : op.getResults()) {
      const auto given = [&](size_t i) {
        return yields[i][member]->getOperand(result.getResultNumber());
      };
      for (const auto [i, side] : llvm::enumerate(sides)) {
        result.replaceUsesWithIf(given(i), [&](mlir::OpOperand& use) {
          return side.front().findAncestorOpInBlock(*use.getOwner()) != nullptr;
        });
      }
      if (result.use_empty()) continue;
      kept.push_back(result);
      for (const auto [i, values] : llvm::enumerate(yielded)) values.push_back(given(i));
    }
  }

  mlir::OpBuilder builder(run.back());
  const mlir::Location location = run.front().getLoc();
  auto merged =
      builder.create<IfOp>(location, mlir::ValueRange(kept).getTypes(), run.front().getCondition(),
                           /*addThenBlock=*/false, /*addElseBlock=*/false);
  for (const auto [i, region] : llvm::enumerate(merged->getRegions())) {
    region.takeBody(sides[i]);
    for (mlir::Operation* yield : yields[i]) yield->erase();
    builder.setInsertionPointToEnd(&region.front());
    builder.create<mlir::scf::YieldOp>(location, yielded[i]);
  }
  for (const auto [old, result] : llvm::zip(kept, merged.getResults()))
    old.replaceAllUsesWith(result);
  for (IfOp op : run) op.erase();
}

}  // namespace

void MergeBranches(mlir::Block& block) {
  for (Run& run : FindRuns(block)) {
    if (run.size() > 1) Merge(run);
  }
  for (mlir::Operation& op : block) {
    for (mlir::Region& region : op.getRegions()) MergeBranches(region.front());
  }
}

}  // namespace weft::onnx
