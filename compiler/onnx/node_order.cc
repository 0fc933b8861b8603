#include "weft/compiler/onnx/node_order.h"

#include <cstdint>
#include <string_view>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringRef.h"
#include "weft/compiler/onnx/errors.h"

namespace weft::onnx {
namespace {

using Names = std::vector<llvm::StringRef>;

void AddCaptures(const model::Graph& graph, Names& names);

void AddReads(const model::Node& node, Names& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const model::Attribute& attribute : node.attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<const model::Graph>>(&attribute.value))
      AddCaptures(**graph, names);
  }
}

void AddCaptures(const model::Graph& graph, Names& names) {
  llvm::DenseSet<llvm::StringRef> seen;
  Names reads;
  for (const model::ValueInfo& input : graph.inputs) seen.insert(input.name);
  for (const model::Data& data : graph.initializers) seen.insert(data.name);
  for (const model::Node& node : graph.nodes) {
    seen.insert(node.outputs.begin(), node.outputs.end());
    AddReads(node, reads);
  }
  for (const model::ValueInfo& output : graph.outputs) reads.emplace_back(output.name);
  for (const llvm::StringRef name : reads) {
    if (seen.insert(name).second) names.push_back(name);
  }
}

}  // namespace

std::vector<const model::Node*> InOrder(const model::Graph& graph) {
  const std::vector<model::Node>& nodes = graph.nodes;
  llvm::DenseMap<llvm::StringRef, size_t> makers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].outputs) {
      if (!name.empty()) makers.try_emplace(name, i);
    }
  }

  enum class State : uint8_t { kNew, kOpen, kPlaced };
  struct Visit {
    size_t node;
    Names unseen;
  };
  std::vector<State> states(nodes.size());
  std::vector<Visit> path;
  const auto open = [&](size_t node) {
    if (states[node] == State::kOpen) Invalid(Describe(nodes[node]), " depends on its own output");
    if (states[node] == State::kPlaced) return;
    states[node] = State::kOpen;
    AddReads(nodes[node], path.emplace_back(node).unseen);
  };
  std::vector<const model::Node*> order;
  for (size_t root = 0; root < nodes.size(); ++root) {
    for (open(root); !path.empty();) {
      auto& [node, unseen] = path.back();
      if (unseen.empty()) {
        states[node] = State::kPlaced;
        order.push_back(&nodes[node]);
        path.pop_back();
        continue;
      }
      const auto maker = makers.find(unseen.back());
      unseen.pop_back();
      if (maker != makers.end()) open(maker->second);
    }
  }
  return order;
}

std::string Describe(const model::Node& node) {
  const std::string& name =
      node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
  return absl::StrCat("node '", name, "' (", node.op_type, ")");
}

}  // namespace weft::onnx
