// Builds one layer of a network, evaluates it, and saves it for `weft run`.
#include <iostream>

#include "weft/graph.h"

namespace graph = weft::graph;

int main(int argc, char** argv) try {
  graph::Program program;
  const graph::Module main = program.main_module();
  const auto x = main.AddParameter("x", graph::Shape::Dynamic(WEFT_DTYPE_F32, {{1, 64}, {2, 2}}));
  const auto weights = main.AddLiteral(graph::Argument::Of<float>({2, 3}, {1, 2, 3, -4, 5, -6}));
  const auto product = main.AddInstruction("dot", {x, weights});
  main.AddReturn({main.AddInstruction({"leaky_relu", "{alpha: 0.5}"}, {product})});
  program.Compile("cpu");

  const auto outputs = program.Eval({{"x", graph::Argument::Of<float>({1, 2}, {1, 1})}});
  for (const float value : outputs[0].ToVector<float>()) std::cout << value << '\n';

  if (argc > 1) program.Save(argv[1]);
  return 0;
} catch (const weft::StatusError& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
