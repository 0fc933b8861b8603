#include "weft/compiler/placement/labels.h"

#include <algorithm>
#include <map>
#include <utility>

#include "weft/compiler/placement/disjoint_sets.h"

namespace weft::placement {
namespace {

// Those that are not free, once each.
std::vector<Label> LabelsOn(const Net& net, std::span<const Label> labels) {
  std::vector<Label> found;
  for (const Node node : net.nodes) {
    if (labels[node] != kFree) found.push_back(labels[node]);
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

// Breadth first from the fixed nodes, of which those with `fallback` win ties.
std::vector<Label> Nearest(std::span<const Label> fixed, std::span<const Net> nets,
                           Label fallback) {
  std::vector<std::vector<size_t>> nets_of(fixed.size());
  for (size_t net = 0; net < nets.size(); ++net) {
    for (const Node node : nets[net].nodes) nets_of[node].push_back(net);
  }
  std::vector<Node> queue;
  for (const bool is_first : {true, false}) {
    for (Node node = 0; node < fixed.size(); ++node) {
      if (fixed[node] != kFree && (fixed[node] == fallback) == is_first) queue.push_back(node);
    }
  }
  std::vector<Label> labels(fixed.begin(), fixed.end());
  std::vector<bool> visited(nets.size());
  for (size_t next = 0; next < queue.size(); ++next) {
    for (const size_t net : nets_of[queue[next]]) {
      if (visited[net]) continue;
      visited[net] = true;
      for (const Node node : nets[net].nodes) {
        if (labels[node] != kFree) continue;
        labels[node] = labels[queue[next]];
        queue.push_back(node);
      }
    }
  }
  std::ranges::replace(labels, kFree, fallback);
  return labels;
}

// The costs of a group of free nodes, beyond what the fixed nodes cost by themselves.
struct Group {
  uint64_t total_weight = 0;  // A single label costs this, less what it saves.
  uint64_t best_saving = 0;
  Label best = kFree;
  uint64_t nearest_cost = 0;
};

}  // namespace

void ChooseLabels(std::span<Label> labels, std::span<const Net> nets, Label fallback) {
  const auto is_free = [&](Node node) { return labels[node] == kFree; };
  DisjointSets sets(labels.size());
  for (const Net& net : nets) {
    const auto first = std::ranges::find_if(net.nodes, is_free);
    for (const Node node : net.nodes) {
      if (is_free(node)) sets.Join(*first, node);
    }
  }

  const std::vector<Label> nearest = Nearest(labels, nets, fallback);
  std::vector<Group> groups(labels.size());
  std::map<std::pair<size_t, Label>, uint64_t> savings;
  for (const Net& net : nets) {
    const auto first = std::ranges::find_if(net.nodes, is_free);
    if (first == net.nodes.end()) continue;
    const size_t id = sets.Find(*first);
    Group& group = groups[id];
    const std::vector<Label> fixed = LabelsOn(net, labels);
    group.nearest_cost +=
        net.weight * (LabelsOn(net, nearest).size() - std::max<size_t>(fixed.size(), 1));
    if (!fixed.empty()) group.total_weight += net.weight;
    for (const Label label : fixed) {
      const uint64_t saving = savings[{id, label}] += net.weight;
      if (saving < group.best_saving + (label == fallback ? 0 : 1)) continue;
      group.best_saving = saving;
      group.best = label;
    }
  }
  for (Node node = 0; node < labels.size(); ++node) {
    if (!is_free(node)) continue;
    const Group& group = groups[sets.Find(node)];
    labels[node] =
        group.total_weight - group.best_saving < group.nearest_cost ? group.best : nearest[node];
  }
}

}  // namespace weft::placement
