// ./dev bench dispatch: what it costs to run a kernel, beside oneTBB's flow graph and Taskflow.
#include <algorithm>
#include <cmath>
#include <exception>
#include <format>
#include <iostream>
#include <numbers>
#include <stdexcept>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "weft/benchmarks/embedding.h"
#include "weft/benchmarks/on_weft.h"
#include "weft/benchmarks/peers.h"
#include "weft/benchmarks/shapes.h"

namespace weft::bench {
namespace {

constexpr size_t kYardstickNodes = 1000;

void Compare(const Shape& shape, double target_nodes, int rounds) {
  std::vector<Runner> runners = {OnWeft(MakeHost(2), shape.text), OnWeft(MakeHost(1), shape.text),
                                 OnFlowGraph(shape.graph, 2),     OnFlowGraph(shape.graph, 1),
                                 OnTaskflow(shape.graph, 2),      OnTaskflow(shape.graph, 1)};
  const uint32_t answer = shape.graph.Evaluate(shape.graph.Evaluate(7));
  for (const Runner& runner : runners) {
    if (runner(2, 7) != answer)
      throw std::runtime_error("a runtime gives the wrong answer for " + shape.name);
  }
  runners.push_back(Yardstick(kYardstickNodes));

  std::vector<double> ns = Race(runners, rounds);
  const double node = ns.back() / kYardstickNodes;
  for (double& time : ns) time /= static_cast<double>(shape.units);
  const double flow_graph = std::min(ns[2], ns[3]);
  const double taskflow = std::min(ns[4], ns[5]);
  std::cout << std::format(
                   "{:<13} {:<10} {:>7.2f} {:>8.2f} {:>7.1f} {:>8.1f} {:>7.1f}x {:>6.1f} {:>7.3f} "
                   "{:>6.2f}\n",
                   shape.name, shape.unit, ns[0], ns[1], flow_graph, taskflow,
                   std::min(flow_graph, taskflow) / ns[0], node, ns[0] / node, target_nodes)
            << std::flush;
}

int Main(int argc, char** argv) {
  CLI::App app("Times weft's dispatch beside its peers'.");
  std::vector<std::string> only;
  int rounds = 15;
  uint32_t seed = 0;
  size_t scale = 1;
  std::string plugin = "benchmarks/libadd_plugin.so";
  app.add_option("names", only, "Shapes to run, or \"embedding\"; by default all");
  app.add_option("--rounds", rounds, "Turns that each runtime gets")->check(CLI::PositiveNumber);
  app.add_option("--seed", seed, "Of the random graph");
  app.add_option("--scale", scale, "Multiplies each shape's size")->check(CLI::Range(1, 100));
  app.add_option("--plugin", plugin, "Another build of add_plugin.cc");
  CLI11_PARSE(app, argc, argv);
  const auto wanted = [&](const std::string& name) {
    return only.empty() || std::ranges::count(only, name) != 0;
  };

  std::cout << "Nanoseconds a unit. Each peer has the better of 1 and 2 threads. A node is one of "
               "a chain of\n"
               "lightweight flow-graph nodes.\n\n"
               "shape         unit          weft 1 thread  oneTBB Taskflow  vs best   node   nodes "
               "target\n";
  const auto depth = static_cast<uint32_t>(20 + (std::log(scale) / std::log(std::numbers::phi)));
  for (const auto& [shape, target_nodes] :
       {std::pair(Chain(1000 * scale), 0.1), std::pair(RandomGraph(1000 * scale, seed), 0.16),
        std::pair(Loop(10'000 * scale), 0.75), std::pair(Calls(depth), 0.9),
        std::pair(AsyncChain(100 * scale), 3.0), std::pair(AsyncFan(100 * scale), 5.5)}) {
    if (wanted(shape.name)) Compare(shape, target_nodes, rounds);
  }
  if (wanted("embedding")) MeasureEmbedding(plugin, rounds);
  return 0;
}

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) try {
  return weft::bench::Main(argc, argv);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
