#include "weft/benchmarks/shapes.h"

#include <algorithm>
#include <array>
#include <deque>
#include <format>
#include <random>
#include <string_view>
#include <utility>

namespace weft::bench {
namespace {

constexpr std::string_view kMain = R"(
func.func @main(%runs: i32, %x: i32) -> i32 {
  %last = tfrt.repeat.i32 %runs, %x : i32 {
    %y = tfrt.call @work(%x) : (i32) -> i32
    tfrt.return %y : i32
  }
  tfrt.return %last : i32
})";

Shape StraightLine(std::string name, std::string unit, size_t units, Graph graph) {
  constexpr std::array kKernels = {"tfrt.add.i32", "tfrt.minus.i32", "tfrt.mul.i32", "",
                                   "tfrt_test.async_add.i32"};
  std::string text = std::format(
      "func.func @work(%v0: i32) -> i32 {{\n  %v1 = tfrt.constant.i32 {}\n", graph.constant);
  size_t value = 1;
  for (const Step& step : graph.steps) {
    text += std::format("  %v{} = \"{}\"(%v{}, %v{}) : (i32, i32) -> i32\n", ++value,
                        kKernels.at(step.kind), step.left, step.right);
  }
  text += std::format("  tfrt.return %v{} : i32\n}}{}", value, kMain);
  return {std::move(name), std::move(unit), units, std::move(graph), std::move(text)};
}

Graph Fibonacci(size_t steps, Step::Kind kind) {
  Graph graph;
  for (uint32_t i = 0; i < steps; ++i) graph.Add(kind, i + 1, i);
  return graph;
}

void SumInPairs(Graph& graph, std::deque<uint32_t> values) {
  for (; values.size() > 1; values.erase(values.begin(), values.begin() + 2)) {
    values.push_back(graph.Add(Step::kAdd, values[0], values[1]));
  }
}

// `n` is a value that holds `depth`.
uint32_t UnrollCalls(Graph& graph, uint32_t depth, uint32_t n, uint32_t one, size_t& calls) {
  ++calls;
  graph.Add(Step::kLessEqual, n, one);
  if (depth <= 1) return 0;
  const uint32_t n1 = graph.Add(Step::kMinus, n, one);
  const uint32_t n2 = graph.Add(Step::kMinus, n1, one);
  const uint32_t first = UnrollCalls(graph, depth - 1, n1, one, calls);
  return graph.Add(Step::kAdd, first, UnrollCalls(graph, depth - 2, n2, one, calls));
}

}  // namespace

uint32_t Step::Apply(const uint32_t* values) const {
  const uint32_t a = values[left];
  const uint32_t b = values[right];
  if (kind == kLessEqual) return a <= b ? 1 : 0;
  if (kind == kMul) return a * b;
  return kind == kMinus ? a - b : a + b;
}

uint32_t Graph::Add(Step::Kind kind, uint32_t left, uint32_t right) {
  steps.push_back({kind, left, right});
  return steps.size() + 1;
}

uint32_t Graph::Evaluate(uint32_t input) const {
  std::vector<uint32_t> values = {input, constant};
  for (const Step& step : steps) values.push_back(step.Apply(values.data()));
  return values.back();
}

Shape Chain(size_t kernels) {
  return StraightLine("chain", "kernel", kernels, Fibonacci(kernels, Step::kAdd));
}

Shape AsyncChain(size_t tasks) {
  return StraightLine("async_chain", "task", tasks, Fibonacci(tasks, Step::kAsyncAdd));
}

Shape RandomGraph(size_t kernels, uint32_t seed, Step::Kind add) {
  std::mt19937 random(seed);
  Graph graph;
  std::vector<bool> is_read(kernels + 2);
  for (uint32_t values = 2; values < kernels + 2; ++values) {
    std::uniform_int_distribution<uint32_t> recent(values - std::min(values, 62U), values - 1);
    const Step step = {std::array{add, add, Step::kMinus, Step::kMul}.at(random() % 4),
                       recent(random), recent(random)};
    graph.steps.push_back(step);
    is_read[step.left] = is_read[step.right] = true;
  }
  std::deque<uint32_t> unread;
  for (uint32_t value = 0; value < is_read.size(); ++value) {
    if (!is_read[value]) unread.push_back(value);
  }
  SumInPairs(graph, std::move(unread));
  const size_t units = graph.steps.size();
  return StraightLine(add == Step::kAdd ? "random_graph" : "random_async", "kernel", units,
                      std::move(graph));
}

Shape AsyncFan(size_t tasks) {
  Graph graph = Fibonacci(tasks, Step::kAdd);
  std::deque<uint32_t> results;
  for (uint32_t i = 0; i < tasks; ++i) results.push_back(graph.Add(Step::kAsyncAdd, 0, i + 2));
  SumInPairs(graph, std::move(results));
  return StraightLine("async_fan", "task", tasks, std::move(graph));
}

Shape Loop(size_t iterations) {
  Graph graph = {.constant = 1};
  uint32_t i = 1;
  uint32_t a = 0;
  for (size_t pass = 0; pass < iterations; ++pass) {
    const uint32_t next = graph.Add(Step::kAdd, i, 1);
    a = graph.Add(Step::kAdd, graph.Add(Step::kMul, a, i), next);
    graph.Add(Step::kLessEqual, next, 1);
    i = next;
  }
  graph.Add(Step::kAdd, a, 0);
  return {"loop", "iteration", iterations, std::move(graph),
          std::format(R"(
func.func @step(%i: i32, %a: i32) -> (i32, i32, i1) {{
  %one = tfrt.constant.i32 1
  %last = tfrt.constant.i32 {}
  %next = tfrt.add.i32 %i, %one
  %scaled = tfrt.mul.i32 %a, %i
  %b = tfrt.add.i32 %scaled, %next
  %again = tfrt.lessequal.i32 %next, %last
  tfrt.return %next, %b, %again : i32, i32, i1
}}
func.func @work(%x: i32) -> i32 {{
  %go = tfrt.constant.i1 true
  %first = tfrt.constant.i32 1
  %end, %a = tfrt.while %go @step(%first, %x) parallel_iterations(1) : (i32, i32) -> (i32, i32)
  %y = tfrt.add.i32 %a, %x
  tfrt.return %y : i32
}}{})",
                      iterations, kMain)};
}

Shape Calls(uint32_t depth) {
  Graph graph = {.constant = depth};
  size_t calls = 0;
  const uint32_t one = graph.Add(Step::kLessEqual, 1, 1);
  graph.Add(Step::kAdd, UnrollCalls(graph, depth, 1, one, calls), 1);
  return {"calls", "call", calls, std::move(graph),
          std::format(R"(
func.func @fib(%n: i32, %x: i32) -> i32 {{
  %one = tfrt.constant.i32 1
  %leaf = tfrt.lessequal.i32 %n, %one
  %r = tfrt.if %leaf, %n, %x : (i32, i32) -> i32 {{
    tfrt.return %x : i32
  }} else {{
    %down = tfrt.constant.i32 -1
    %n1 = tfrt.add.i32 %n, %down
    %n2 = tfrt.add.i32 %n1, %down
    %a = tfrt.call @fib(%n1, %x) : (i32, i32) -> i32
    %b = tfrt.call @fib(%n2, %x) : (i32, i32) -> i32
    %sum = tfrt.add.i32 %a, %b
    tfrt.return %sum : i32
  }}
  tfrt.return %r : i32
}}
func.func @work(%x: i32) -> i32 {{
  %n = tfrt.constant.i32 {}
  %sum = tfrt.call @fib(%n, %x) : (i32, i32) -> i32
  %y = tfrt.add.i32 %sum, %n
  tfrt.return %y : i32
}}{})",
                      depth, kMain)};
}

}  // namespace weft::bench
