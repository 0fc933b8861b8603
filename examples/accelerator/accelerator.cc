// An extra back end, for targets such as "my-accel, llvm". It claims element-wise f32 ops of one
// static shape, and runs a whole subgraph on a few elements at a time, which stay in the cache.
#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/back_end.h"
#include "weft/plugin.h"

namespace {

// An op of one operand gets it twice.
using Formula = float (*)(float a, float b);

Formula FindFormula(std::string_view name) {
  if (name == "add") return [](float a, float b) { return a + b; };
  if (name == "sub") return [](float a, float b) { return a - b; };
  if (name == "mul") return [](float a, float b) { return a * b; };
  if (name == "neg") return [](float a, float /*b*/) { return -a; };
  return nullptr;
}

// The option -tile=N is the number of elements at a time.
weft::Result<size_t> ReadTile(const weft::BackEndOptions& options) {
  size_t tile = 256;
  for (const auto& [key, text] : options) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), tile);
    if (key != "tile" || error != std::errc() || end != text.end() || tile < 1 || tile > 4096) {
      return weft::Status(weft::StatusCode::kInvalidArgument,
                          "expected -tile=N with N from 1 to 4096, found -" + std::string(key) +
                              "=" + std::string(text));
    }
  }
  return tile;
}

class Accelerator {
 public:
  static weft::Status CheckOptions(const weft::BackEndOptions& options) {
    return ReadTile(options).status();
  }

  static bool Claims(const weft::Subgraph& graph, const weft::SubgraphOp& op) {
    const std::vector<int64_t>& shape = graph.values[op.results.at(0)].extents;
    const auto fits = [&](size_t value) {
      return graph.values[value].dtype == WEFT_DTYPE_F32 && graph.values[value].extents == shape;
    };
    return FindFormula(op.name) != nullptr && std::ranges::all_of(op.operands, fits) &&
           std::ranges::count(shape, weft::SubgraphValue::kDynamic) == 0;
  }

  explicit Accelerator(const weft::Subgraph& graph)
      : graph_(graph), tile_(*ReadTile(graph.options)) {
    for (const weft::SubgraphOp& op : graph.ops)
      steps_.push_back(
          {FindFormula(op.name), op.operands.at(0), op.operands.back(), op.results[0]});
    // The compiler's subgraphs are connected, so this refuses only one that was written by hand.
    for (const weft::SubgraphValue& value : graph.values) {
      if (value.extents != graph.values[0].extents)
        throw weft::StatusError({weft::StatusCode::kInvalidArgument, "the shapes differ"});
    }
  }

  weft::Result<std::vector<weft::Tensor>> Run(const std::vector<weft::Tensor>& inputs,
                                              weft::ExecutionContext context) const {
    std::vector<weft::Tensor> outputs(graph_.outputs.size());
    for (weft::Tensor& output : outputs) {
      WEFT_ASSIGN_OR_RETURN(output,
                            weft::Tensor::Allocate(context, WEFT_DTYPE_F32, inputs.at(0).shape()));
    }
    std::vector<float> tiles(graph_.values.size() * tile_);
    const auto tile_of = [&](size_t value) { return &tiles[value * tile_]; };
    for (size_t done = 0; done < inputs[0].size(); done += tile_) {
      const size_t count = std::min(tile_, inputs[0].size() - done);
      for (size_t i = 0; i < inputs.size(); ++i)
        std::copy_n(&inputs[i].Elements<float>()[done], count, tile_of(i));
      for (const auto& [formula, a, b, result] : steps_)
        std::transform(tile_of(a), tile_of(a) + count, tile_of(b), tile_of(result), formula);
      for (size_t i = 0; i < outputs.size(); ++i)
        std::copy_n(tile_of(graph_.outputs[i]), count, &outputs[i].Elements<float>()[done]);
    }
    return outputs;
  }

 private:
  struct Step {
    Formula formula;
    size_t a, b, result;
  };

  const weft::Subgraph& graph_;
  size_t tile_;
  std::vector<Step> steps_;
};

weft::Status Register(weft::KernelRegistry registry) {
  return weft::RegisterBackEnd<Accelerator>(registry, "my-accel");
}

}  // namespace

WEFT_PLUGIN(Register);
