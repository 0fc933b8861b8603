// The tree ensembles of ai.onnx.ml, as the table of nodes that `tree_ensemble` takes.
#include <algorithm>
#include <array>
#include <cmath>
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"
#include "weft/compiler/onnx/lowerings/scores.h"

namespace weft::onnx {
namespace {

using Numbers = std::vector<double>;

// The core op numbers its tests in this order too.
constexpr std::array<std::string_view, 6> kTests = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                    "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
constexpr int64_t kIsEqual = 4;
constexpr int64_t kVote = 6;
constexpr int64_t kTrueIfMissing = 8;
constexpr int64_t kEnd = -1;

class Forest {
 public:
  // The first nodes are reserved, so that they can be referred to before they are set.
  explicit Forest(size_t reserved) : nodes_(4 * reserved), values_(reserved) {
    for (size_t i = 0; i < reserved; ++i) SetVote(i, 0, 0, kEnd);
  }

  int64_t NewNode() {
    nodes_.resize(nodes_.size() + 4);
    values_.emplace_back();
    return std::ssize(values_) - 1;
  }
  void SetTest(size_t node, int64_t test, int64_t feature, double value, int64_t if_true,
               int64_t if_false) {
    if (feature < 0 || feature > INT32_MAX)
      Refuse(absl::StrCat("there is no feature or target ", feature));
    std::ranges::copy(std::array{test, feature, if_true, if_false}, nodes_.begin() + (4 * node));
    values_[node] = value;
  }
  void SetVote(size_t node, int64_t target, double weight, int64_t next) {
    SetTest(node, kVote, target, weight, next, 0);
  }

  Value Run(const Node& n, Value x, DType dtype, const Integers& roots, int64_t targets,
            std::string_view aggregate) const {
    return n.Emit(
        kTreeEnsemble,
        {x, n.Constant(kI32, roots), n.Constant(kI32, nodes_, Dims{std::ssize(values_), 4}),
         n.Constant(dtype, values_)},
        {{"targets", targets}, {"aggregate", aggregate}});
  }

 private:
  Integers nodes_;
  Numbers values_;
};

template <typename List>
List Sized(List list, size_t size, std::string_view name) {
  if (list.size() != size)
    Refuse(absl::StrCat("'", name, "' has ", list.size(), " elements, not ", size));
  return list;
}

Integers IntsOfSize(const Node& n, std::string_view name, size_t size) {
  return Sized(n.Ints(name), size, name);
}

Numbers TensorElements(const Node& n, std::string_view name) {
  return n.Has(name) ? n.Tensor(name).KnownFloats().value() : Numbers();
}

// An attribute of floats, or its twin that holds doubles.
Numbers FloatsOrTensor(const Node& n, const std::string& name) {
  return n.Has(name + "_as_tensor") ? TensorElements(n, name + "_as_tensor") : n.Floats(name);
}

// What to add to each node's test.
Integers MissingFlags(const Node& n, size_t count) {
  constexpr std::string_view kName = "nodes_missing_value_tracks_true";
  Integers flags = n.Ints(kName).empty() ? Integers(count) : IntsOfSize(n, kName, count);
  for (int64_t& flag : flags) flag = flag != 0 ? kTrueIfMissing : 0;
  return flags;
}

// The scores of TreeEnsembleRegressor or TreeEnsembleClassifier, which name a node by its tree and
// an id. The attributes of the leaves' votes start with `prefix`.
Value ScoresByIds(const Node& n, const std::string& prefix, const Integers& targets,
                  int64_t target_count, std::string_view aggregate) {
  const Integers trees = n.Ints("nodes_treeids");
  const size_t count = trees.size();
  const Integers ids = IntsOfSize(n, "nodes_nodeids", count);
  const auto modes = Sized(n.Strings("nodes_modes"), count, "nodes_modes");
  absl::flat_hash_map<std::pair<int64_t, int64_t>, int64_t> positions;
  for (size_t i = 0; i < count; ++i) {
    if (!positions.try_emplace({trees[i], ids[i]}, i).second)
      Refuse(absl::StrCat("tree ", trees[i], " has two nodes with the id ", ids[i]));
  }
  const auto position_of = [&](int64_t tree, int64_t id) {
    const auto found = positions.find({tree, id});
    if (found == positions.end()) Refuse(absl::StrCat("tree ", tree, " has no node ", id));
    return found->second;
  };

  // Where a walk goes on from each node: to itself, or for a leaf with no votes, to the end.
  Integers entries = Axes(0, std::ssize(trees));
  for (size_t i = 0; i < count; ++i) {
    if (modes[i] == "LEAF") entries[i] = kEnd;
  }
  Forest forest(count);
  const Integers vote_trees = IntsOfSize(n, prefix + "_treeids", targets.size());
  const Integers vote_ids = IntsOfSize(n, prefix + "_nodeids", targets.size());
  const Numbers weights =
      Sized(FloatsOrTensor(n, prefix + "_weights"), targets.size(), prefix + "_weights");
  for (size_t i = targets.size(); i-- > 0;) {
    const int64_t leaf = position_of(vote_trees[i], vote_ids[i]);
    if (modes[leaf] != "LEAF") continue;
    const int64_t node = entries[leaf] == kEnd ? leaf : forest.NewNode();
    forest.SetVote(node, targets[i], weights[i], std::exchange(entries[leaf], node));
  }

  const Integers features = IntsOfSize(n, "nodes_featureids", count);
  const Integers true_ids = IntsOfSize(n, "nodes_truenodeids", count);
  const Integers false_ids = IntsOfSize(n, "nodes_falsenodeids", count);
  const Numbers thresholds = Sized(FloatsOrTensor(n, "nodes_values"), count, "nodes_values");
  const Integers flags = MissingFlags(n, count);
  std::vector<bool> is_child(count);
  for (size_t i = 0; i < count; ++i) {
    if (modes[i] == "LEAF") continue;
    const auto test = std::ranges::find(kTests, modes[i]);
    if (test == kTests.end()) Refuse(absl::StrCat("there is no mode \"", modes[i], "\""));
    const int64_t if_true = position_of(trees[i], true_ids[i]);
    const int64_t if_false = position_of(trees[i], false_ids[i]);
    is_child[if_true] = is_child[if_false] = true;
    forest.SetTest(i, test - kTests.begin() + flags[i], features[i], thresholds[i],
                   entries[if_true], entries[if_false]);
  }

  // A root is the first node that is no child. A leaf is one only if it starts its tree.
  Integers roots;
  absl::flat_hash_set<int64_t> started;
  absl::flat_hash_set<int64_t> rooted;
  for (size_t i = 0; i < count; ++i) {
    const bool may_be_root = started.insert(trees[i]).second || modes[i] != "LEAF";
    if (may_be_root && !is_child[i] && rooted.insert(trees[i]).second) roots.push_back(entries[i]);
  }
  for (const int64_t tree : trees) {
    if (!rooted.contains(tree)) Refuse(absl::StrCat("tree ", tree, " has a cycle, and no root"));
  }
  const Value x = FeatureRows(n);
  return forest.Run(n, x, n.Has("nodes_values_as_tensor") ? kF64 : x.dtype(), roots, target_count,
                    aggregate);
}

Value PlusBase(const Node& n, Value scores, const Numbers& base) {
  if (base.empty()) return scores;
  return scores + n.Constant(scores.dtype(),
                             base.size() == 1 ? base : Sized(base, scores.dim(1), "base_values"));
}

Values TreeEnsembleRegressor(Node& n) {
  const std::string aggregate = Choice(n, "aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"});
  const Value scores =
      ScoresByIds(n, "target", n.Ints("target_ids"), n.Int("n_targets", 1),
                  aggregate == "AVERAGE" ? "mean" : absl::AsciiStrToLower(aggregate));
  return {Transformed(n, PlusBase(n, scores, FloatsOrTensor(n, "base_values"))).Cast(kF32)};
}

Values TreeEnsembleClassifier(Node& n) {
  const int64_t classes = ClassCount(n);
  const Integers voted = n.Ints("class_ids");
  Numbers base = FloatsOrTensor(n, "base_values");
  if (classes != 2 || voted.empty() || std::ranges::min(voted) != std::ranges::max(voted)) {
    const Value scores = PlusBase(n, ScoresByIds(n, "class", voted, classes, "sum"), base);
    return Classified(n, scores);
  }
  // With two classes, exporters vote only for the second, whichever id they give it. Its score is a
  // chance if nothing is to make it one and no vote is negative, and otherwise a margin.
  if (base.size() == 2) base = {base[voted[0] == 0 ? 0 : 1]};
  const Value second = PlusBase(n, ScoresByIds(n, "class", Integers(voted.size()), 1, "sum"), base);
  const std::string transform = n.String("post_transform");
  const bool is_chance =
      transform == "PROBIT" ||
      (transform == "NONE" && std::ranges::min(FloatsOrTensor(n, "class_weights")) >= 0);
  const Value scores = Concat(n, {is_chance ? 1 - second : -second, second}, 1);
  return Classified(n, scores);
}

std::string_view Numbered(const Node& n, std::string_view name,
                          std::initializer_list<std::string_view> choices) {
  const int64_t number = n.Int(name);
  if (number < 0 || number >= std::ssize(choices))
    Refuse(absl::StrCat("'", name, "' is out of range"));
  return choices.begin()[number];
}

// The leaves follow the other nodes. A test of membership becomes a chain of tests of equality.
Values TreeEnsemble(Node& n) {
  constexpr int64_t kIsMember = 6;
  const Integers features = n.Ints("nodes_featureids");
  const Integers targets = n.Ints("leaf_targetids");
  const size_t count = features.size();
  Forest forest(count + targets.size());
  const Numbers weights = Sized(TensorElements(n, "leaf_weights"), targets.size(), "leaf_weights");
  for (size_t i = 0; i < targets.size(); ++i)
    forest.SetVote(count + i, targets[i], weights[i], kEnd);

  const auto position_of = [&](int64_t id, bool is_leaf) {
    if (id < 0 || id >= std::ssize(is_leaf ? targets : features))
      Refuse(absl::StrCat("there is no ", is_leaf ? "leaf " : "node ", id));
    return is_leaf ? id + std::ssize(features) : id;
  };
  const auto children = [&](const std::string& side) {
    Integers ids = IntsOfSize(n, "nodes_" + side + "nodeids", count);
    const Integers are_leaves = IntsOfSize(n, "nodes_" + side + "leafs", count);
    for (size_t i = 0; i < count; ++i) ids[i] = position_of(ids[i], are_leaves[i] != 0);
    return ids;
  };
  const Integers if_true = children("true");
  const Integers if_false = children("false");
  const Integers modes = Sized(n.Tensor("nodes_modes").KnownInts().value(), count, "nodes_modes");
  const Numbers splits = Sized(TensorElements(n, "nodes_splits"), count, "nodes_splits");
  const Integers flags = MissingFlags(n, count);
  const Numbers members = TensorElements(n, "membership_values");
  size_t next_member = 0;
  for (size_t i = 0; i < count; ++i) {
    if (modes[i] < 0 || modes[i] > kIsMember) Refuse(absl::StrCat("there is no mode ", modes[i]));
    if (modes[i] != kIsMember) {
      forest.SetTest(i, modes[i] + flags[i], features[i], splits[i], if_true[i], if_false[i]);
      continue;
    }
    if (next_member >= members.size()) Refuse("'membership_values' has too few sets");
    // The NaN that ends a set equals nothing, so it can end the chain too.
    for (int64_t node = i; node != if_false[i];) {
      const double member = next_member < members.size() ? members[next_member] : NAN;
      ++next_member;
      const int64_t next = std::isnan(member) ? if_false[i] : forest.NewNode();
      forest.SetTest(node, kIsEqual + flags[i], features[i], member, if_true[i], next);
      node = next;
    }
  }

  Integers roots = n.Ints("tree_roots");
  for (int64_t& root : roots) root = position_of(root, false);
  const Value x = FeatureRows(n);
  const Value scores = forest.Run(n, x, x.dtype(), roots, n.Int("n_targets"),
                                  Numbered(n, "aggregate_function", {"mean", "sum", "min", "max"}));
  const std::string_view transform =
      Numbered(n, "post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
  return {Transformed(n, scores, transform).Cast(n.input(0).dtype())};
}

}  // namespace

void AddTrees(Lowerings& lowerings) {
  lowerings.Add(kMlDomain, "TreeEnsemble", TreeEnsemble);
  lowerings.Add(kMlDomain, "TreeEnsembleClassifier", TreeEnsembleClassifier);
  lowerings.Add(kMlDomain, "TreeEnsembleRegressor", TreeEnsembleRegressor);
}

}  // namespace weft::onnx
