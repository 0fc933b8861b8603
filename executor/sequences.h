// Finds the stretches of a strand whose GPU work may be replayed without their kernels.
#ifndef WEFT_EXECUTOR_SEQUENCES_H_
#define WEFT_EXECUTOR_SEQUENCES_H_

#include <span>
#include <vector>

#include "weft/executor/graph.h"

namespace weft {

// Whether the op may be part of a sequence. Then it only queues work, and counts as free.
bool IsCapturable(const BoundOp& op);

// Gives each sequence's place in `strand`. A pure scalar op among a sequence's nodes is moved
// before it if it can be, so that it neither ends the sequence nor makes it depend on more.
std::vector<Range> FindSequences(const Graph& graph, std::span<NodeId> strand);

// A value that a sequence uses or defines.
struct SequenceValue {
  uint32_t value;
  bool is_input;
  bool ends;  // Its strand's last use of it is in the sequence.
};
// `is_last_use` is by index in Graph::uses.
std::vector<SequenceValue> ListValues(const Graph& graph, std::span<const NodeId> sequence,
                                      const std::vector<bool>& is_last_use);

}  // namespace weft

#endif  // WEFT_EXECUTOR_SEQUENCES_H_
