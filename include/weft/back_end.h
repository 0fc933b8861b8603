// Extra back ends, such as `my-accel` in the target "my-accel, llvm": see docs/placement.md.
//
// A back end is a class B with these members, any of which may throw StatusError:
//
//   // Refuses the options that it does not know.
//   static Status CheckOptions(const BackEndOptions& options);
//   // Whether it can run `op`, whose values are in `graph`.
//   static bool Claims(const Subgraph& graph, const SubgraphOp& op);
//   // Runs when a program is loaded. Every op has been claimed, and `graph` outlives the object.
//   explicit B(const Subgraph& graph);
//   // The inputs have the graph's types. Gives newly allocated tensors, one for each output.
//   // Several threads may call it at once.
//   Result<std::vector<Tensor>> Run(std::vector<Tensor> inputs, ExecutionContext context) const;
//
// All of this is inline, and reaches the runtime as one ordinary kernel, so a plugin can use it.
#ifndef WEFT_BACK_END_H_
#define WEFT_BACK_END_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/kernel.h"  // IWYU pragma: export
#include "weft/tensor.h"  // IWYU pragma: export

namespace weft {

// A back end's kernel is named with this, and then the back end's name.
inline constexpr std::string_view kBackEndKernelPrefix = "weft_extra.";

// From the target string. A flag has the value "true".
using BackEndOptions = std::map<std::string_view, std::string_view>;

struct SubgraphValue {
  static constexpr int64_t kDynamic = -1;

  bool Admits(const Tensor& tensor) const {
    const auto fits = [](int64_t wanted, int64_t found) {
      return wanted == kDynamic || wanted == found;
    };
    return tensor.dtype() == dtype && std::ranges::equal(extents, tensor.shape().extents(), fits);
  }

  DType dtype = WEFT_DTYPE_F32;
  std::vector<int64_t> extents;
};

// A core op of docs/tensor-ops.md, with all its attributes.
struct SubgraphOp {
  std::string_view name;         // Without a dialect: "add".
  std::vector<size_t> operands;  // These two are positions in Subgraph::values.
  std::vector<size_t> results;
  std::map<std::string_view, AnyAttribute> attributes;
};

struct Subgraph {
  BackEndOptions options;
  std::vector<SubgraphValue> values;  // The inputs, and then each op's results in turn.
  size_t input_count = 0;
  std::vector<SubgraphOp> ops;  // Each comes after those that it reads.
  std::vector<size_t> outputs;
};

namespace internal {

inline void RequireOfSubgraph(bool holds, std::string_view problem) {
  if (!holds) throw StatusError({StatusCode::kInvalidArgument, problem});
}

inline std::vector<size_t> ReadPositions(AnyAttribute list, size_t limit) {
  std::vector<size_t> positions;
  for (const int64_t position : list.AsSpan<int64_t>()) {
    RequireOfSubgraph(position >= 0 && std::cmp_less(position, limit),
                      "the subgraph uses a value that it has not defined");
    positions.push_back(static_cast<size_t>(position));
  }
  return positions;
}

// The kernel's attributes, in name order:
//   inputs   their number
//   ops      [[name, [operand...], number of results, [[key, value]...]]...]
//   options  [[key, value]...]
//   outputs  [value...]
//   types    [[element type, [extent...]]...], one for each value
inline Subgraph ReadSubgraph(AnyAttribute attributes) {
  const AnyAttribute ops = attributes[1];
  const AnyAttribute options = attributes[2];
  const AnyAttribute types = attributes[4];
  Subgraph graph;
  for (size_t i = 0; i < options.size(); ++i)
    graph.options.emplace(options[i][0].AsString(), options[i][1].AsString());
  for (size_t i = 0; i < types.size(); ++i) {
    const auto extents = types[i][1].AsSpan<int64_t>();
    graph.values.push_back({types[i][0].dtype(), {extents.begin(), extents.end()}});
  }
  size_t defined = 0;
  const auto define = [&](AnyAttribute count) {
    RequireOfSubgraph(static_cast<size_t>(count.As<int64_t>()) <= types.size() - defined,
                      "the subgraph has more values than types");
    std::vector<size_t> positions(static_cast<size_t>(count.As<int64_t>()));
    for (size_t& position : positions) position = defined++;
    return positions;
  };
  graph.input_count = define(attributes[0]).size();
  for (size_t i = 0; i < ops.size(); ++i) {
    SubgraphOp& op = graph.ops.emplace_back();
    op.name = ops[i][0].AsString();
    op.operands = ReadPositions(ops[i][1], defined);
    op.results = define(ops[i][2]);
    const AnyAttribute pairs = ops[i][3];
    for (size_t k = 0; k < pairs.size(); ++k)
      op.attributes.emplace(pairs[k][0].AsString(), pairs[k][1]);
  }
  graph.outputs = ReadPositions(attributes[3], defined);
  return graph;
}

// The compiler asks its questions by preparing a subgraph with no outputs: one with no ops for the
// options, and then one for each op, where UNIMPLEMENTED means that the op is not claimed.
template <typename B>
struct LoadedSubgraph {
  static Result<LoadedSubgraph> Prepare(RemainingAttributes attributes) {
    LoadedSubgraph loaded = {std::make_shared<const Subgraph>(ReadSubgraph(attributes)), nullptr};
    const Subgraph& graph = *loaded.graph;
    WEFT_RETURN_IF_ERROR(B::CheckOptions(graph.options));
    for (const SubgraphOp& op : graph.ops) {
      if (B::Claims(graph, op)) continue;
      return Status(StatusCode::kUnimplemented,
                    "the back end does not claim this '" + std::string(op.name) + "'");
    }
    if (!graph.outputs.empty()) loaded.back_end = std::make_shared<const B>(graph);
    return loaded;
  }

  std::shared_ptr<const Subgraph> graph;
  std::shared_ptr<const B> back_end;
};

template <typename B>
void RunSubgraph(Variadic<Tensor> inputs, Prepared<LoadedSubgraph<B>> loaded,
                 VariadicResults results, ExecutionContext context) {
  const Subgraph& graph = *loaded->graph;
  RequireOfSubgraph(loaded->back_end != nullptr && inputs.size() == graph.input_count &&
                        results.size() == graph.outputs.size(),
                    "the op's operands and results are not those of its subgraph");
  for (size_t i = 0; i < inputs.size(); ++i)
    RequireOfSubgraph(graph.values[i].Admits(inputs[i]), "an operand is not of its input's type");
  std::vector<Tensor> outputs = *loaded->back_end->Run(inputs.ToVector(), context);
  RequireOfSubgraph(outputs.size() == results.size(), "the back end gave too few or many outputs");
  for (size_t i = 0; i < outputs.size(); ++i) {
    RequireOfSubgraph(graph.values[graph.outputs[i]].Admits(outputs[i]),
                      "the back end gave an output of the wrong type or shape");
    results.Set(i, MakeValue<Tensor>(std::move(outputs[i])));
  }
}

}  // namespace internal

// `name` is what a target string calls it. `traits` are WEFT_TRAIT_* flags for Run.
template <typename B>
Status RegisterBackEnd(KernelRegistry registry, std::string_view name, uint32_t traits = 0) {
  return registry.Add<&internal::RunSubgraph<B>>(std::string(kBackEndKernelPrefix).append(name),
                                                 {.traits = traits});
}

}  // namespace weft

#endif  // WEFT_BACK_END_H_
