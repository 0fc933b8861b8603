#include "weft/compiler/onnx/patterns/apply.h"

#include <array>
#include <utility>

#include "mlir/Rewrite/FrozenRewritePatternSet.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "weft/compiler/onnx/patterns/rules.h"

namespace weft::onnx {
namespace {

// One pattern may make work for an earlier one. The limit keeps the time linear even so.
constexpr int kMostRounds = 4;

#define WEFT_MAKER(name, level, summary) &(name),
constexpr std::array kRuleMakers = {WEFT_ONNX_PATTERNS(WEFT_MAKER)};
#undef WEFT_MAKER

class NamedPattern final : public mlir::RewritePattern {
 public:
  NamedPattern(mlir::MLIRContext* context, std::string_view name, Rule rule)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context), rule_(std::move(rule)) {
    setDebugName(name);
    setHasBoundedRewriteRecursion();
  }

  mlir::LogicalResult matchAndRewrite(mlir::Operation* op,
                                      mlir::PatternRewriter& rewriter) const override {
    return mlir::success(op != &op->getBlock()->back() && rule_(op, rewriter));
  }

 private:
  Rule rule_;
};

// Offers every op to one pattern, and again whenever a rewrite touches it. Gives whether anything
// changed.
bool Sweep(mlir::Region& region, std::string_view name, Rule (*make_rule)(Weights&),
           Weights& weights) {
  mlir::RewritePatternSet set(region.getContext());
  set.add<NamedPattern>(region.getContext(), name, make_rule(weights));
  // Dead code is found from the last op back, so that an op is met once its readers have gone.
  const mlir::GreedyRewriteConfig config =
      mlir::GreedyRewriteConfig()
          .setUseTopDownTraversal(make_rule != &DeadCodeRemoval)
          .setMaxIterations(1)
          .setRegionSimplificationLevel(mlir::GreedySimplifyRegionLevel::Disabled)
          .enableFolding(false)
          .enableConstantCSE(false)
          .setListener(&weights);
  // The driver has converged only if its one iteration changed nothing.
  return failed(mlir::applyPatternsGreedily(region, std::move(set), config));
}

}  // namespace

bool ApplyPatterns(mlir::Block& graph, const Patterns& patterns) {
  Weights weights(graph);
  bool has_changed = true;
  for (int round = 0; has_changed && round < kMostRounds; ++round) {
    has_changed = false;
    for (const auto [pattern, make_rule] : llvm::zip(Patterns::List(), kRuleMakers)) {
      if (patterns.IsEnabled(pattern.name))
        has_changed |= Sweep(*graph.getParent(), pattern.name, make_rule, weights);
    }
  }
  ReleaseTensorsOutside(graph.getParentOp());
  return patterns.IsEnabled("ConstantFolding") && !weights.is_full();
}

}  // namespace weft::onnx
