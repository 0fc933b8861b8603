#include "weft/executor/sequences.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "weft/executor/value_instructions.h"
#include "weft/host_context/kernel_table.h"

namespace weft {
namespace {

// A graph's launch costs about as much as a kernel's, and some of the ops only allocate.
constexpr size_t kFewestCapturedOps = 4;

enum class Kind : uint8_t { kNone, kCaptured, kCore };

bool IsPureScalarOp(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  return node.role == Role::kKernel && (node.op->kernel->traits & WEFT_TRAIT_PURE) != 0 &&
         !node.blocks() && node.op->callees.empty() &&
         std::ranges::none_of(graph.UsesOf(id),
                              [&](Use use) { return graph.values[use.value].is_handle; }) &&
         std::ranges::none_of(node.results.In(graph.values), &GraphValue::is_handle);
}

Kind KindOf(const Node& node) {
  if (node.role == Role::kKernel && IsCoreOp(*node.op)) return Kind::kCore;
  const bool is_of_kernel = node.role == Role::kKernel || node.role == Role::kConversion;
  return is_of_kernel && IsCapturable(*node.op) ? Kind::kCaptured : Kind::kNone;
}

const CoreOpState& StateOf(const Graph& graph, const Node& node) {
  return *internal::SlotToAddress<const CoreOpState>(graph.words[node.words.begin]);
}

}  // namespace

bool IsCoreOp(const BoundOp& op) {
  return op.kernel != nullptr && (op.kernel->traits & WEFT_TRAIT_CORE_OP) != 0;
}

bool IsCapturable(const BoundOp& op) {
  constexpr uint32_t kTraits = WEFT_TRAIT_CAPTURABLE | WEFT_TRAIT_BLOCKING | WEFT_TRAIT_NON_STRICT;
  if (op.kernel == nullptr || (op.kernel->traits & kTraits) != WEFT_TRAIT_CAPTURABLE ||
      !op.callees.empty())
    return false;
  const DeviceBackend* backend = op.function->program.host->kernels().device_backend();
  const auto suits = [backend](const WeftValueSpec* spec) {
    return (spec->flags & WEFT_VALUE_ASYNC) == 0 &&
           (spec->type == nullptr || IsUnboxed(spec->type) || backend->is_device_type(spec->type));
  };
  return backend != nullptr && std::ranges::all_of(ValueSpecs::Operands(*op.kernel).all(), suits) &&
         std::ranges::all_of(ValueSpecs::Results(*op.kernel).all(), suits);
}

std::vector<bool> FindDataDependentOps(const Graph& graph) {
  using enum CoreOpState::Reads;
  std::vector<bool> is_dependent(graph.nodes.size());
  std::vector<bool> gives_data(graph.nodes.size(), true);
  const auto is_data = [&](Use use) {
    const NodeId producer = graph.values[use.value].producer;
    return producer == kNoId || gives_data[producer];
  };
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.role != Role::kKernel || !IsCoreOp(*node.op)) continue;
    const CoreOpState& state = StateOf(graph, node);
    const std::span<const Use> uses = graph.UsesOf(id);
    gives_data[id] =
        state.reads() == kElements ? std::ranges::any_of(uses, is_data) : state.reads() == kChance;
    is_dependent[id] = std::ranges::any_of(
        uses.last(std::min(state.attribute_operand_count(), uses.size())), is_data);
  }
  return is_dependent;
}

std::vector<Range> FindSequences(const Graph& graph, std::span<NodeId> strand,
                                 const std::vector<bool>& is_data_dependent) {
  const auto kind_of = [&](NodeId id) {
    return is_data_dependent[id] ? Kind::kNone : KindOf(graph.nodes[id]);
  };
  std::vector<Range> sequences;
  for (size_t next = 0; next < strand.size();) {
    const Kind kind = kind_of(strand[next]);
    if (kind == Kind::kNone) {
      ++next;
      continue;
    }
    const size_t first = next;
    std::vector<NodeId> before;
    std::vector<NodeId> members;
    std::vector<NodeId> after;
    absl::flat_hash_set<NodeId> is_member;
    size_t ops = 0;
    for (; next < strand.size(); ++next) {
      const NodeId id = strand[next];
      if (kind_of(id) == kind) {
        ops += graph.nodes[id].role == Role::kKernel ? 1 : 0;
      } else if (graph.nodes[id].run == &PublishInstruction) {
        after.push_back(id);
        continue;
      } else if (!IsPureScalarOp(graph, id)) {
        break;
      } else if (std::ranges::none_of(graph.UsesOf(id), [&](Use use) {
                   return is_member.contains(graph.values[use.value].producer);
                 })) {
        before.push_back(id);
        continue;
      }
      members.push_back(id);
      if (kind == Kind::kCaptured) is_member.insert(id);  // No core op gives a scalar.
    }
    if (kind == Kind::kCaptured && ops < kFewestCapturedOps) continue;
    auto out = strand.begin() + first;
    for (const std::vector<NodeId>* part : {&before, &members, &after})
      out = std::ranges::copy(*part, out).out;
    sequences.push_back(
        {static_cast<uint32_t>(first + before.size()), static_cast<uint32_t>(members.size())});
  }
  return sequences;
}

std::vector<SequenceValue> ListValues(const Graph& graph, std::span<const NodeId> sequence,
                                      const std::vector<bool>& is_last_use) {
  std::vector<SequenceValue> values;
  absl::flat_hash_map<uint32_t, size_t> positions;
  const auto find = [&](uint32_t value, bool is_input) -> SequenceValue& {
    const auto [found, is_new] = positions.try_emplace(value, values.size());
    return is_new ? values.emplace_back(value, is_input, false) : values[found->second];
  };
  for (const NodeId id : sequence) {
    const Node& node = graph.nodes[id];
    for (size_t use = node.uses.begin; use < node.uses.begin + node.uses.size; ++use)
      find(graph.uses[use].value, true).ends |= is_last_use[use];
    for (uint32_t i = 0; i < node.results.size; ++i) find(node.results.begin + i, false);
  }
  return values;
}

std::unique_ptr<Replayer> NewReplayer(const Graph& graph, std::span<const NodeId> sequence,
                                      std::span<const uint32_t> inputs,
                                      std::span<const uint32_t> outputs,
                                      const ResultPositions& returned) {
  const BoundOp& first = *graph.nodes[sequence[0]].op;
  if (!IsCoreOp(first))
    return first.function->program.host->kernels().device_backend()->new_replayer();

  CoreSequence core = {.input_count = static_cast<uint32_t>(inputs.size())};
  absl::flat_hash_map<uint32_t, uint32_t> numbers;
  for (const uint32_t input : inputs) {
    numbers.emplace(input, static_cast<uint32_t>(numbers.size()));
    const NodeId producer = graph.values[input].producer;
    const bool is_constant = producer != kNoId && KindOf(graph.nodes[producer]) == Kind::kCore &&
                             graph.nodes[producer].uses.size == 0;
    core.constant_inputs.push_back(is_constant ? &StateOf(graph, graph.nodes[producer]) : nullptr);
  }
  for (const NodeId id : sequence) {
    const Node& node = graph.nodes[id];
    core.ops.push_back({&StateOf(graph, node), node.uses.size});
    for (const Use use : graph.UsesOf(id)) core.operands.push_back(numbers.at(use.value));
    for (uint32_t i = 0; i < node.results.size; ++i)
      numbers.emplace(node.results.begin + i, static_cast<uint32_t>(numbers.size()));
  }
  for (const uint32_t output : outputs) {
    const Node& node = graph.nodes[graph.values[output].producer];
    const auto found = returned.find(node.op->def->results.begin + (output - node.results.begin));
    core.outputs.push_back(
        {numbers.at(output), found != returned.end() ? found->second : CoreSequence::kNotReturned});
  }
  const CoreOpState& state = *core.ops[0].state;
  return state.NewReplayer(std::move(core));
}

}  // namespace weft
