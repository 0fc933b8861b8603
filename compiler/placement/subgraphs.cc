// Groups the ops that extra back ends claim.
//
// Each op of a block gets a level, which never falls along an edge and rises wherever the owner
// changes. A subgraph is a connected set of one owner's ops on one level. No path can leave it and
// come back, since that path would have risen.
#include <algorithm>
#include <cstddef>
#include <vector>

#include "weft/compiler/placement/disjoint_sets.h"
#include "weft/compiler/placement/notes.h"
#include "weft/compiler/placement/placement.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::placement {
namespace {

using mlir::Operation;
using Owners = llvm::DenseMap<Operation*, const ExtraBackEnd*>;

class BlockSplitter {
 public:
  BlockSplitter(mlir::Block& block, const Owners& owners) : block_(block) {
    for (Operation& op : block) items_.push_back({&op, owners.lookup(&op)});
  }

  void Run() {
    if (llvm::none_of(items_, [](const Item& item) { return item.owner != nullptr; })) return;
    // An op that reads a later one is an error, which the emitter reports.
    if (!FindReaders()) return;
    Raise();
    Sink();
    Rewrite();
  }

 private:
  struct Item {
    Operation* op;
    const ExtraBackEnd* owner;  // Null for the host.
    std::vector<size_t> readers = {};
    size_t level = 0;
  };

  bool FindReaders() {
    llvm::DenseMap<Operation*, size_t> positions;
    for (size_t i = 0; i < items_.size(); ++i) positions[items_[i].op] = i;
    for (size_t i = 0; i < items_.size(); ++i) {
      for (Operation* user : items_[i].op->getUsers()) {
        Operation* reader = block_.findAncestorOpInBlock(*user);
        if (reader == nullptr || positions[reader] <= i) return false;
        items_[i].readers.push_back(positions[reader]);
      }
    }
    return true;
  }

  size_t Rise(const Item& item, size_t reader) const {
    return item.owner == items_[reader].owner ? 0 : 1;
  }

  // The lowest levels, with the op that ends the block above them all.
  void Raise() {
    size_t highest = 0;
    for (const Item& item : items_) {
      highest = std::max(highest, item.level);
      for (const size_t reader : item.readers)
        items_[reader].level = std::max(items_[reader].level, item.level + Rise(item, reader));
    }
    items_.back().level = highest + 1;
  }

  // The subgraphs and the host's single ops, each in order, and sorted by level.
  std::vector<std::vector<size_t>> Groups() const {
    DisjointSets sets(items_.size());
    for (size_t i = 0; i < items_.size(); ++i) {
      for (const size_t reader : items_[i].readers) {
        if (items_[i].owner != nullptr && items_[i].level == items_[reader].level)
          sets.Join(i, reader);
      }
    }
    std::vector<std::vector<size_t>> groups(items_.size());
    for (size_t i = 0; i < items_.size(); ++i) groups[sets.Find(i)].push_back(i);
    std::erase_if(groups, [](const auto& group) { return group.empty(); });
    std::ranges::stable_sort(groups, {}, [&](const auto& group) { return items_[group[0]].level; });
    return groups;
  }

  // Moves each group as late as its readers allow, where it may join one of them.
  void Sink() {
    const auto groups = Groups();
    for (const std::vector<size_t>& group : llvm::reverse(groups)) {
      size_t latest = SIZE_MAX;
      for (const size_t member : group) {
        for (const size_t reader : items_[member].readers) {
          if (!std::ranges::binary_search(group, reader))
            latest = std::min(latest, items_[reader].level - Rise(items_[member], reader));
        }
      }
      if (latest == SIZE_MAX) continue;
      for (const size_t member : group) items_[member].level = latest;
    }
  }

  void Rewrite() {
    for (const std::vector<size_t>& group : Groups()) {
      llvm::SmallVector<Operation*> ops;
      for (const size_t member : group) {
        ops.push_back(items_[member].op);
        ops.back()->moveBefore(&block_, block_.end());
      }
      if (const ExtraBackEnd* owner = items_[group[0]].owner) owner->Replace(ops);
    }
  }

  mlir::Block& block_;
  std::vector<Item> items_;
};

// An op that the program puts on a device stays with that device.
bool IsPinned(Operation* op) {
  return llvm::any_of(op->getUsers(), [](Operation* user) {
    return dialects::IsOp(user, dialects::kOnDeviceOp) &&
           dialects::CompleteAttributes(user).getAs<mlir::BoolAttr>("constrain_body").getValue();
  });
}

}  // namespace

mlir::LogicalResult ExtractSubgraphs(mlir::ModuleOp module, std::span<const ExtraBackEnd> back_ends,
                                     const CompileOptions& options) {
  if (back_ends.empty()) return mlir::success();
  Owners owners;
  std::vector<bool> has_claimed(back_ends.size());
  const auto offer = [&](Operation* op) -> mlir::WalkResult {
    if (dialects::FindCoreOp(op->getName()) == nullptr || op == &op->getBlock()->back() ||
        IsPinned(op) || dialects::HasAttributeOperands(op))
      return mlir::success();
    for (size_t i = 0; i < back_ends.size(); ++i) {
      const Result<bool> claims = back_ends[i].Claims(op);
      if (!claims.ok()) {
        return op->emitOpError() << "made the back end '" << back_ends[i].name()
                                 << "' fail: " << llvm::Twine(claims.status().message());
      }
      if (!*claims) continue;
      owners[op] = &back_ends[i];
      has_claimed[i] = true;
      break;
    }
    return mlir::success();
  };
  if (module.walk(offer).wasInterrupted()) return mlir::failure();
  for (size_t i = 0; i < back_ends.size(); ++i) {
    if (!has_claimed[i])
      AddNote(options, "the back end '" + back_ends[i].name() + "' claims none of the ops");
  }

  std::vector<mlir::Block*> blocks;
  module.walk([&](mlir::Block* block) { blocks.push_back(block); });
  for (mlir::Block* block : blocks) BlockSplitter(*block, owners).Run();
  return mlir::success();
}

}  // namespace weft::placement
