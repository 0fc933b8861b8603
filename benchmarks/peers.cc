#include "weft/benchmarks/peers.h"

#include <deque>
#include <memory>
#include <vector>

#include "oneapi/tbb/flow_graph.h"
#include "oneapi/tbb/task_arena.h"
#include "taskflow/taskflow.hpp"

namespace weft::bench {
namespace {

namespace flow = tbb::flow;
using Message = flow::continue_msg;
using LightNode = flow::continue_node<Message, flow::lightweight>;

// Calls `link(earlier step, step)` for each edge, and `start(step)` for each step that has none.
void ForEachEdge(const Graph& graph, auto link, auto start) {
  for (size_t i = 0; i < graph.steps.size(); ++i) {
    const Step& step = graph.steps[i];
    if (step.left >= 2) link(step.left - 2, i);
    if (step.right >= 2 && step.right != step.left) link(step.right - 2, i);
    if (step.left < 2 && step.right < 2) start(i);
  }
}

struct Values {
  explicit Values(const Graph& graph) : all(graph.steps.size() + 2, graph.constant) {}

  uint32_t Repeat(int32_t runs, uint32_t input, auto run) {
    for (all.back() = input; runs > 0; --runs) {
      all[0] = all.back();
      run();
    }
    return all.back();
  }

  std::vector<uint32_t> all;
};

struct FlowGraph {
  flow::graph graph;
  flow::broadcast_node<Message> start{graph};
  std::deque<LightNode> light;
  std::deque<flow::continue_node<Message>> queued;

  void Run() {
    start.try_put({});
    graph.wait_for_all();
  }
};

}  // namespace

Runner OnFlowGraph(const Graph& graph, int threads) {
  auto arena = std::make_shared<tbb::task_arena>(threads);
  auto values = std::make_shared<Values>(graph);
  auto peer = arena->execute([] { return std::make_shared<FlowGraph>(); });
  std::vector<std::pair<flow::sender<Message>*, flow::receiver<Message>*>> nodes;
  for (size_t i = 0; i < graph.steps.size(); ++i) {
    const auto add_to = [&](auto& list) {
      auto& node = list.emplace_back(
          peer->graph, [step = graph.steps[i], all = values->all.data(), i](Message) noexcept {
            all[i + 2] = step.Apply(all);
            return Message();
          });
      nodes.emplace_back(&node, &node);
    };
    // A lightweight node runs on its predecessor's stack, so a long path needs a queued one.
    graph.steps[i].kind == Step::kAsyncAdd || i % 2048 >= 2044 ? add_to(peer->queued)
                                                               : add_to(peer->light);
  }
  ForEachEdge(
      graph,
      [&](size_t from, size_t to) { flow::make_edge(*nodes[from].first, *nodes[to].second); },
      [&](size_t step) { flow::make_edge(peer->start, *nodes[step].second); });
  return [=](int32_t runs, uint32_t input) {
    return arena->execute([&] { return values->Repeat(runs, input, [&] { peer->Run(); }); });
  };
}

Runner OnTaskflow(const Graph& graph, int threads) {
  auto executor = std::make_shared<tf::Executor>(threads);
  auto values = std::make_shared<Values>(graph);
  auto taskflow = std::make_shared<tf::Taskflow>();
  std::vector<tf::Task> tasks;
  tasks.reserve(graph.steps.size());
  for (size_t i = 0; i < graph.steps.size(); ++i) {
    tasks.push_back(taskflow->emplace(
        [step = graph.steps[i], all = values->all.data(), i] { all[i + 2] = step.Apply(all); }));
  }
  ForEachEdge(
      graph, [&](size_t from, size_t to) { tasks[from].precede(tasks[to]); }, [](size_t) {});
  // From inside a worker, so that no run pays for waking one.
  return [=](int32_t runs, uint32_t input) {
    return executor
        ->async([&] { return values->Repeat(runs, input, [&] { executor->corun(*taskflow); }); })
        .get();
  };
}

Runner Yardstick(size_t nodes) {
  auto peer = std::make_shared<FlowGraph>();
  auto count = std::make_shared<uint32_t>();
  flow::sender<Message>* last = &peer->start;
  for (size_t i = 0; i < nodes; ++i) {
    LightNode& node =
        peer->light.emplace_back(peer->graph, [total = count.get()](Message) noexcept {
          ++*total;
          return Message();
        });
    flow::make_edge(*std::exchange(last, &node), node);
  }
  return [=](int32_t runs, uint32_t input) {
    for (*count = input; runs > 0; --runs) peer->Run();
    return *count;
  };
}

}  // namespace weft::bench
