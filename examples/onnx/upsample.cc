// Builds an ONNX model, prepares it, and runs it. With a path, it also saves the model there.
#include <fstream>
#include <iostream>
#include <string>

#include "weft/onnx.h"

namespace graph = weft::graph;
namespace onnx = weft::onnx;
using weft::Tensor;

int main(int argc, char** argv) try {
  onnx::ModelBuilder builder(/*opset=*/9);
  const std::string x = builder.AddInput("x", WEFT_DTYPE_F32, {"rows", 2});
  const std::string scales = builder.AddInitializedInput("scales", Tensor::Of<float>({2}, {1, 2}));
  const std::string leaky = builder.AddNode("LeakyRelu", {x}, {{"alpha", 0.5}});
  builder.AddNodeDef({.op_type = "Upsample", .inputs = {leaky, scales}, .outputs = {"y"}});
  builder.AddOutput("y");
  const std::string bytes = builder.ToBytes();
  if (argc > 1) std::ofstream(argv[1], std::ios::binary) << bytes;

  onnx::PrepareOptions options;
  options.patterns = onnx::Patterns(onnx::PatternLevel::kMinimal).Enable("UpsampleToResize");
  options.extra_outputs = {leaky};
  auto model = onnx::PreparedModel::FromBytes(bytes, options);
  for (const auto& [op_type, count] : model.op_counts())
    std::cout << op_type << ": " << count << '\n';

  model.program().Compile("cpu");
  const auto outputs = model.program().Eval({{"x", graph::Argument::Of<float>({1, 2}, {-1, 3})}});
  for (const std::string& name : model.output_names()) {
    std::cout << name << " =";
    for (const float value : outputs[model.OutputIndex(name)].ToVector<float>())
      std::cout << ' ' << value;
    std::cout << '\n';
  }
  return 0;
} catch (const weft::StatusError& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
