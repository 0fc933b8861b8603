// Finds the stretches of a strand whose work may be done without their kernels.
#ifndef WEFT_EXECUTOR_SEQUENCES_H_
#define WEFT_EXECUTOR_SEQUENCES_H_

#include <memory>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "weft/executor/graph.h"

namespace weft {

// The two kinds of op that form sequences. A capturable one only queues work, and counts as free.
bool IsCoreOp(const BoundOp& op);
bool IsCapturable(const BoundOp& op);

// By NodeId: whether it is a core op with an attribute that depends on more than shapes and
// constants. Such an op is in no sequence, so that a new value does not make a new schedule for its
// neighbours.
std::vector<bool> FindDataDependentOps(const Graph& graph);

// Gives each sequence's place in `strand`. So that they do not end a sequence, pure scalar ops
// among its nodes are moved before it where they can be, and results are published after it.
std::vector<Range> FindSequences(const Graph& graph, std::span<NodeId> strand,
                                 const std::vector<bool>& is_data_dependent);

// A value that a sequence uses or defines.
struct SequenceValue {
  uint32_t value;
  bool is_input;
  bool ends;  // Its strand's last use of it is in the sequence.
};
// `is_last_use` is by index in Graph::uses.
std::vector<SequenceValue> ListValues(const Graph& graph, std::span<const NodeId> sequence,
                                      const std::vector<bool>& is_last_use);

// By ValueId, for the values that a function returns.
using ResultPositions = absl::flat_hash_map<ValueId, uint32_t>;

// `inputs` and `outputs` are the graph's values, in the order that a SequenceCall has them.
std::unique_ptr<Replayer> NewReplayer(const Graph& graph, std::span<const NodeId> sequence,
                                      std::span<const uint32_t> inputs,
                                      std::span<const uint32_t> outputs,
                                      const ResultPositions& returned);

}  // namespace weft

#endif  // WEFT_EXECUTOR_SEQUENCES_H_
