// Writes ONNX models: see docs/onnx-cpp.md. It is in libweft_compiler.
#ifndef WEFT_ONNX_BUILDER_H_
#define WEFT_ONNX_BUILDER_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weft/abi.h"
#include "weft/graph_values.h"
#include "weft/tensor.h"

namespace weft::onnx {

class ModelBuilder;

// NOLINTBEGIN(*-explicit-*): these are written in braces.

// A fixed extent, or the name of a symbolic one: {"batch", 3}.
struct Extent {
  Extent(std::integral auto fixed) : value(static_cast<int64_t>(fixed)) {}
  Extent(const char* symbol) : value(symbol) {}
  Extent(std::string symbol) : value(std::move(symbol)) {}

  std::variant<int64_t, std::string> value;
};

// {"axis", 1}, {"alpha", 0.5}, {"mode", "edge"}, {"perm", {1, 0}} or {"body", subgraph}.
struct NodeAttribute {
  NodeAttribute(std::string name, std::integral auto number)
      : name(std::move(name)), value(static_cast<int64_t>(number)) {}
  NodeAttribute(std::string name, std::floating_point auto number)
      : name(std::move(name)), value(static_cast<float>(number)) {}
  NodeAttribute(std::string name, std::string_view text)
      : name(std::move(name)), value(std::string(text)) {}
  template <typename T>
  NodeAttribute(std::string name, const std::vector<T>& list) : name(std::move(name)) {
    if constexpr (std::integral<T>) {
      value = std::vector<int64_t>(list.begin(), list.end());
    } else if constexpr (std::floating_point<T>) {
      value = std::vector<float>(list.begin(), list.end());
    } else {
      value = std::vector<std::string>(list.begin(), list.end());
    }
  }
  template <typename T>
  NodeAttribute(std::string name, std::initializer_list<T> list)
      : NodeAttribute(std::move(name), std::vector<T>(list)) {}
  NodeAttribute(std::string name, Tensor tensor)
      : name(std::move(name)), value(std::move(tensor)) {}
  // The subgraph is read when the node is added.
  NodeAttribute(std::string name, const ModelBuilder& subgraph)
      : name(std::move(name)), value(&subgraph) {}

  std::string name;
  std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>,
               std::vector<std::string>, Tensor, const ModelBuilder*>
      value;
};

// NOLINTEND(*-explicit-*)

// An empty name stands for an optional input or output that is left out.
struct NodeDef {
  std::string op_type;
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  std::vector<NodeAttribute> attributes = {};
  std::string domain = {};
  std::string name = {};
};

// Tensors go by name, and a call that adds one gives its name. Elements are copied. A mistake
// throws StatusError, and leaves the model as it was.
//
// Thread safety: one thread uses a builder and its subgraphs.
class WEFT_EXPORT ModelBuilder {
 public:
  using Caller = graph::Caller;

  // The version of ONNX's own ops.
  explicit ModelBuilder(int opset, Caller caller = Caller::current());
  ModelBuilder(ModelBuilder&&) noexcept = default;
  ModelBuilder& operator=(ModelBuilder&&) noexcept = default;

  // For nodes of another domain, such as "ai.onnx.ml".
  void AddOpset(const std::string& domain, int version, Caller caller = Caller::current());

  std::string AddInput(const std::string& name, DType dtype, const std::vector<Extent>& shape,
                       Caller caller = Caller::current());
  // An input with an initializer, which a caller may override.
  std::string AddInitializedInput(const std::string& name, const Tensor& value,
                                  Caller caller = Caller::current());
  // An initializer alone.
  std::string AddConstant(const std::string& name, const Tensor& value,
                          Caller caller = Caller::current());

  // A node is checked against its op's schema, if ONNX defines its domain. Gives its outputs.
  std::vector<std::string> AddNodeDef(const NodeDef& node, Caller caller = Caller::current());
  // The same for one of ONNX's own ops with one output, whose name is made up.
  std::string AddNode(const std::string& op_type, const std::vector<std::string>& inputs,
                      const std::vector<NodeAttribute>& attributes = {},
                      Caller caller = Caller::current());

  // The first form works out the type if weft can run the model, and else writes none.
  void AddOutput(const std::string& name, Caller caller = Caller::current());
  void AddOutput(const std::string& name, DType dtype, const std::vector<Extent>& shape,
                 Caller caller = Caller::current());

  // A branch or a loop's body, for a node of this graph. It may read this graph's tensors.
  ModelBuilder CreateSubgraph(Caller caller = Caller::current());

  // The serialised ModelProto, as in a .onnx file. More may be added afterwards.
  std::string ToBytes(Caller caller = Caller::current()) const;

 private:
  class Graph;
  explicit ModelBuilder(std::shared_ptr<Graph> graph) : graph_(std::move(graph)) {}
  Graph& graph() const;

  std::shared_ptr<Graph> graph_;
};

}  // namespace weft::onnx

#endif  // WEFT_ONNX_BUILDER_H_
