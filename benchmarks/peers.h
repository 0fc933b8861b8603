// The graphs of shapes.h on other runtimes. Each builds its graph once, and must not outlive it.
#ifndef WEFT_BENCHMARKS_PEERS_H_
#define WEFT_BENCHMARKS_PEERS_H_

#include "weft/benchmarks/race.h"
#include "weft/benchmarks/shapes.h"

namespace weft::bench {

// A continue_node for each step: a lightweight one, unless the step is async.
Runner OnFlowGraph(const Graph& graph, int threads);
// A task for each step.
Runner OnTaskflow(const Graph& graph, int threads);

// A chain of `nodes` lightweight continue_nodes that each add 1.
Runner Yardstick(size_t nodes);

}  // namespace weft::bench

#endif  // WEFT_BENCHMARKS_PEERS_H_
