// The patterns that remove nodes, and change no number.
#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/xxhash.h"
#include "weft/compiler/onnx/patterns/rules.h"

namespace weft::onnx {
namespace {

using Ints = std::vector<int64_t>;

// How many element-wise nodes may stand between two transposes that cancel.
constexpr size_t kMostBetweenTransposes = 8;

bool GivesItsInput(mlir::Operation* op) {
  if (Match(op, {"Identity"})) return true;
  if (Match(op, {"Concat", "Max", "Mean", "Min", "Sum"})) return op->getNumOperands() == 1;
  if (const NodeOp dropout = Match(op, {"Dropout"}))
    return ReadsOnlyFirstOutput(dropout) && (!dropout.input(2) || ScalarInput(dropout, 2) == 0);
  const NodeOp pad = Match(op, {"Pad"});
  const std::optional<Ints> pads = pad ? PadsOf(pad) : std::nullopt;
  return pads && !pads->empty() && *pads == Ints(pads->size());
}

// Whether the op's inputs and attributes decide its outputs. A subgraph may hold a random op.
bool IsRepeatable(mlir::Operation* op) {
  const NodeOp node(op);
  if (!node) return op->getName().getStringRef() != kRefusedOp;
  const std::string_view op_type = node.id().op_type;
  return op->getNumRegions() == 0 && node.schema() != nullptr && !op_type.starts_with("Random") &&
         !llvm::is_contained({"Bernoulli", "Dropout", "Multinomial"}, op_type);
}

// The first op of each kind, in each block. It relies on meeting ops in their order, and on nothing
// else erasing them.
class FirstOps {
 public:
  // The earlier op, in this block or one around it, whose `kind` is the same. If there is none it
  // gives null, and `op` is the first.
  mlir::Operation* FindOrAdd(mlir::Operation* op, const std::vector<uintptr_t>& kind) {
    if (firsts_.contains(op)) return nullptr;
    ByBlock& by_block = by_kind_[kind];
    for (mlir::Operation* inner = op; inner != nullptr; inner = inner->getParentOp()) {
      if (const auto first = by_block.find(inner->getBlock()); first != by_block.end())
        return first->second;
    }
    by_block[op->getBlock()] = op;
    firsts_.insert(op);
    return nullptr;
  }

 private:
  using ByBlock = absl::flat_hash_map<mlir::Block*, mlir::Operation*>;

  absl::flat_hash_map<std::vector<uintptr_t>, ByBlock> by_kind_;
  llvm::DenseSet<mlir::Operation*> firsts_;
};

uintptr_t IdentityOf(const auto& handle) {
  return reinterpret_cast<uintptr_t>(handle.getAsOpaquePointer());
}

llvm::ArrayRef<char> LargeBytesOf(mlir::Operation* op) {
  auto resource = llvm::dyn_cast_if_present<mlir::DenseResourceElementsAttr>(
      op->getNumResults() == 1 ? ConstantOf(op->getResult(0)) : nullptr);
  return resource ? resource.getData() : llvm::ArrayRef<char>();
}

// Empty if it reverses the axes, however many there are. Nothing if it is not a permutation.
std::optional<Ints> PermutationOf(NodeOp transpose) {
  std::optional<Ints> permutation = transpose ? IntsOf(transpose, "perm") : std::nullopt;
  if (!permutation) return std::nullopt;
  Ints sorted = *permutation;
  std::ranges::sort(sorted);
  for (const auto [i, axis] : llvm::enumerate(sorted)) {
    if (std::cmp_not_equal(i, axis)) return std::nullopt;
  }
  return permutation;
}

// What `first` and then `second` do together. It is empty if both are, and then moves nothing.
std::optional<Ints> Compose(Ints first, Ints second) {
  Ints reversal(std::max(first.size(), second.size()));
  std::iota(reversal.rbegin(), reversal.rend(), 0);
  if (first.empty()) first = reversal;
  if (second.empty()) second = reversal;
  if (first.size() != second.size()) return std::nullopt;
  for (int64_t& axis : second) axis = first[axis];
  return second;
}

NodeOp UnaryWithOneReader(mlir::Value value) {
  const NodeOp node = Match(
      value, {"Abs",     "Cast",        "Ceil",      "Clip",       "Cos",      "Elu",   "Erf",
              "Exp",     "Floor",       "Gelu",      "HardSwish",  "Log",      "Mish",  "Neg",
              "Not",     "HardSigmoid", "LeakyRelu", "Reciprocal", "Relu",     "Round", "Selu",
              "Sigmoid", "Sign",        "Sin",       "Softplus",   "Softsign", "Sqrt",  "Tanh"});
  return node && HasOneReaderBeside(value) ? node : NodeOp(nullptr);
}

bool RemoveTranspose(mlir::Operation* op, mlir::PatternRewriter& rewriter) {
  const NodeOp second = Match(op, {"Transpose"});
  const std::optional<Ints> last = PermutationOf(second);
  if (!last) return false;
  mlir::Value source = second.input(0);
  if (!last->empty() && std::ranges::is_sorted(*last)) return Replace(rewriter, op, source);

  std::vector<NodeOp> between;
  while (between.size() < kMostBetweenTransposes && UnaryWithOneReader(source))
    source = between.emplace_back(source.getDefiningOp()).input(0);
  const NodeOp first = Match(source, {"Transpose"});
  const std::optional<Ints> earlier = PermutationOf(first);
  const std::optional<Ints> both = earlier ? Compose(*earlier, *last) : std::nullopt;
  if (!both) return false;
  mlir::Value result = first.input(0);
  if (!std::ranges::is_sorted(*both)) {
    result = CreateLike(rewriter, second, result,
                        rewriter.getNamedAttr("perm", rewriter.getDenseI64ArrayAttr(*both)))[0];
  }
  for (const NodeOp node : llvm::reverse(between)) {
    llvm::SmallVector<mlir::Value> inputs = node->getOperands();
    inputs[0] = result;
    result = CreateLike(rewriter, node, inputs)[0];
  }
  return Replace(rewriter, op, result);
}

}  // namespace

Rule DeadCodeRemoval(Weights& /*weights*/) {
  return [](mlir::Operation* op, mlir::PatternRewriter& rewriter) {
    return IsUnread(op) && Replace(rewriter, op, {});
  };
}

Rule IdentityRemoval(Weights& /*weights*/) {
  return [](mlir::Operation* op, mlir::PatternRewriter& rewriter) {
    return GivesItsInput(op) && Replace(rewriter, op, op->getOperand(0));
  };
}

Rule DuplicateRemoval(Weights& /*weights*/) {
  return [firsts = FirstOps()](mlir::Operation* op, mlir::PatternRewriter& rewriter) mutable {
    if (!IsRepeatable(op)) return false;
    std::vector<uintptr_t> kind = {IdentityOf(op->getAttrDictionary()), op->getNumResults()};
    for (const mlir::Value operand : op->getOperands()) kind.push_back(IdentityOf(operand));
    mlir::Operation* first = firsts.FindOrAdd(op, kind);
    if (first != nullptr) rewriter.replaceOp(op, first);
    return first != nullptr;
  };
}

Rule DuplicateWeightRemoval(Weights& /*weights*/) {
  return [firsts = FirstOps()](mlir::Operation* op, mlir::PatternRewriter& rewriter) mutable {
    const llvm::ArrayRef<char> bytes = LargeBytesOf(op);
    if (bytes.empty()) return false;
    const uint64_t hash = llvm::xxh3_64bits(llvm::StringRef(bytes.data(), bytes.size()));
    mlir::Operation* first = firsts.FindOrAdd(op, {IdentityOf(op->getResult(0).getType()), hash});
    if (first == nullptr || LargeBytesOf(first) != bytes) return false;
    rewriter.replaceOp(op, first);
    return true;
  };
}

Rule TransposeRemoval(Weights& /*weights*/) { return RemoveTranspose; }

}  // namespace weft::onnx
