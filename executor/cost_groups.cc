#include "weft/executor/cost_groups.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace weft {
namespace {

// Vertex 0 is the function's entry, and op i is vertex i + 1.
using Vertex = uint32_t;

// A tree that grows by leaves, with skew-binary jumps so that a query takes logarithmic time.
class Tree {
 public:
  Vertex parent(Vertex vertex) const { return links_[vertex].parent; }

  void AddLeaf(Vertex parent) {
    const Link above = links_[parent];
    const Link far = links_[above.jump];
    const bool equal_jumps = above.depth - far.depth == far.depth - links_[far.jump].depth;
    links_.push_back({parent, equal_jumps ? far.jump : parent, above.depth + 1});
  }

  Vertex CommonAncestor(Vertex a, Vertex b) const {
    if (links_[a].depth < links_[b].depth) std::swap(a, b);
    while (links_[a].depth > links_[b].depth) {
      a = links_[links_[a].jump].depth >= links_[b].depth ? links_[a].jump : links_[a].parent;
    }
    while (a != b) {
      const Vertex Link::* step = links_[a].jump != links_[b].jump ? &Link::jump : &Link::parent;
      a = links_[a].*step;
      b = links_[b].*step;
    }
    return a;
  }

 private:
  struct Link {
    Vertex parent;
    Vertex jump;
    uint32_t depth;
  };
  std::vector<Link> links_ = {{0, 0, 0}};
};

}  // namespace

// The ops below one in the dominator tree need nothing from outside once it has started, so such a
// subtree is a branch that can run alone. Subtrees are cut off, from the leaves up, as soon as they
// cost enough. Siblings that cost too little on their own are cut off in bundles.
std::vector<uint32_t> GroupByCost(const WeftFunction& function, std::span<const Ticks> costs) {
  const size_t vertices = costs.size() + 1;
  Tree dominators;
  std::vector<Vertex> producers(function.argument_count(), 0);  // By ValueId.
  std::vector<Ticks> finish(vertices);                          // With unlimited threads.
  for (Vertex vertex = 1; vertex < vertices; ++vertex) {
    const BoundOp& op = function.ops[vertex - 1];
    Vertex dominator = 0;
    for (const ValueId operand : op.operands()) {
      // An argument is there from the start, and so ties no branch to another.
      const Vertex producer = producers[operand];
      if (producer == 0 ||
          (costs[producer - 1] == 0 && function.ops[producer - 1].operands().empty()))
        continue;
      dominator = finish[vertex] == 0 ? producer : dominators.CommonAncestor(dominator, producer);
      finish[vertex] = std::max({finish[vertex], finish[producer], Ticks{1}});
    }
    dominators.AddLeaf(dominator);
    finish[vertex] += costs[vertex - 1];
    producers.insert(producers.end(), op.def->results.size, vertex);
  }
  const Ticks serial = std::reduce(costs.begin(), costs.end());
  if (!function.may_suspend && serial < std::ranges::max(finish) + kWorthSharing) return {};

  std::vector<Ticks> bundle_costs = {0};
  std::vector<uint32_t> bundle_of(vertices);
  std::vector<uint32_t> open_bundle(vertices);  // Of a vertex's children.
  for (Vertex vertex = vertices - 1; vertex > 0; --vertex) {
    const Ticks cost = costs[vertex - 1] + bundle_costs[open_bundle[vertex]];
    if (cost == 0) continue;
    uint32_t alone = 0;
    uint32_t& bundle = cost >= kWorthSharing ? alone : open_bundle[dominators.parent(vertex)];
    if (bundle == 0) {
      bundle = bundle_costs.size();
      bundle_costs.push_back(0);
    }
    bundle_of[vertex] = bundle;
    if ((bundle_costs[bundle] += cost) >= kWorthSharing) bundle = 0;
  }

  std::vector<uint32_t> groups(vertices);
  for (Vertex vertex = 1; vertex < vertices; ++vertex) {
    const bool cut = bundle_costs[bundle_of[vertex]] >= kWorthSharing;
    groups[vertex] = cut ? bundle_of[vertex] : groups[dominators.parent(vertex)];
  }
  groups.erase(groups.begin());
  return groups;
}

}  // namespace weft
