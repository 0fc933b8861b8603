#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "weft/compiler/graph/errors.h"
#include "weft/compiler/graph/ir.h"
#include "weft/compiler/onnx/library.h"
#include "weft/host_context/nearest_name.h"
#include "weft/onnx_builder.h"

namespace weft::onnx {
namespace {

using graph::Blame;
using graph::Fail;

// Protobuf reads messages that nest 100 deep, and a subgraph takes three of those.
constexpr size_t kMostNesting = 30;

int32_t DataTypeOf(DType dtype) {
  const int32_t data_type = model::DataTypeOf(dtype);
  if (model::DTypeOf(data_type) == WEFT_DTYPE_NONE)
    Fail("a tensor's elements must be integers, floats or booleans");
  return data_type;
}

model::Type TypeOf(DType dtype, const std::vector<Extent>& shape) {
  std::vector<model::Dimension> dimensions;
  for (const Extent& extent : shape) {
    const int64_t* fixed = std::get_if<int64_t>(&extent.value);
    if (fixed != nullptr && *fixed < 0)
      Fail(absl::StrCat("an extent cannot be ", *fixed, "; give a name for one that varies"));
    dimensions.push_back(fixed != nullptr
                             ? model::Dimension{*fixed}
                             : model::Dimension{.symbol = std::get<std::string>(extent.value)});
  }
  return {DataTypeOf(dtype), std::move(dimensions)};
}

model::Data DataOf(const std::string& name, const Tensor& tensor) {
  return {name,
          DataTypeOf(tensor.dtype()),
          {tensor.shape().extents().begin(), tensor.shape().extents().end()},
          std::make_shared<std::string>(
              std::string_view(static_cast<const char*>(tensor.data()), tensor.byte_size()))};
}

std::string DomainOf(const std::string& spelt) { return spelt == "ai.onnx" ? "" : spelt; }

// By importing the model, since ONNX's own inference crashes on some invalid nodes.
void InferOutputTypes(model::Model& model) try {
  const auto is_typed = [](const model::ValueInfo& output) { return output.type.data_type != 0; };
  if (std::ranges::all_of(model.graph.outputs, is_typed)) return;
  ModelSummary summary;
  ImportOptions options = {{Patterns(PatternLevel::kNone)}, {}, &summary};
  for (const model::ValueInfo& input : model.graph.inputs)
    options.given_inputs.push_back(input.name);
  const graph::Ir program({"", *Library::Get().Serialize(model)}, options);

  std::map<std::string_view, model::Type> types;
  for (size_t i = 0; const graph::Shape& shape : program.signature().outputs) {
    std::vector<model::Dimension> dimensions;
    for (const int64_t length : shape.lengths()) dimensions.push_back({length});
    types[summary.output_names[i++]] = {DataTypeOf(shape.type()), std::move(dimensions)};
  }
  for (model::ValueInfo& output : model.graph.outputs) {
    if (!is_typed(output)) output.type = types.at(output.name);
  }
} catch (const StatusError&) {
  // A model that weft cannot run can still be written.
}

}  // namespace

// Its methods check everything before they change anything.
class ModelBuilder::Graph {
 public:
  Graph() = default;
  explicit Graph(std::shared_ptr<const Graph> outer)
      : shared_(outer->shared_), depth_(outer->depth_ + 1), outer_(std::move(outer)) {
    if (depth_ > kMostNesting)
      Fail(absl::StrCat("subgraphs may nest ", kMostNesting, " deep"),
           StatusCode::kResourceExhausted);
  }

  void AddOpset(const std::string& domain, int version) {
    const std::string_view spelt = domain.empty() ? std::string_view("ai.onnx") : domain;
    const int newest = Library::Get().NewestOpset(domain).value_or(INT32_MAX);
    if (version < 1 || version > newest)
      Fail(absl::StrCat("an opset of '", spelt, "' must be from 1 to ", newest, ", not ", version));
    if (!shared_->opsets.try_emplace(domain, version).second)
      Fail(absl::StrCat("the model already has an opset of '", spelt, "'"));
  }

  std::string AddTensor(const std::string& name, std::optional<model::Type> input,
                        std::optional<model::Data> initializer) {
    if (name.empty()) Fail("a tensor needs a name");
    if (input && initializer && outer_ != nullptr)
      Fail("the input of a subgraph cannot have an initializer");
    Define({name});
    if (input) graph_.inputs.push_back({name, *std::move(input)});
    if (initializer) graph_.initializers.push_back(*std::move(initializer));
    return name;
  }

  std::vector<std::string> AddNode(const NodeDef& def) {
    model::Node node = {def.name, DomainOf(def.domain), def.op_type, "", def.inputs, def.outputs};
    const auto opset = shared_->opsets.find(node.domain);
    if (opset == shared_->opsets.end())
      Fail("the model has no opset of '" + node.domain + "'; call AddOpset first");
    for (const std::string& input : def.inputs) {
      if (!input.empty()) CheckVisible(input);
    }
    for (const NodeAttribute& attribute : def.attributes) {
      node.attributes.push_back(
          {attribute.name, std::visit([this](const auto& value) { return this->ValueOf(value); },
                                      attribute.value)});
    }
    internal::ThrowIfError(Library::Get().CheckNode(node, static_cast<int>(opset->second)));
    Define(def.outputs);
    return graph_.nodes.emplace_back(std::move(node)).outputs;
  }

  std::string NewName(const std::string& op_type) const {
    std::string name;
    for (size_t number = shared_->names.size(); name.empty() || shared_->names.contains(name);)
      name = absl::StrCat(op_type, "_", number++);
    return name;
  }

  void AddOutput(const std::string& name, model::Type type) {
    CheckVisible(name);
    // ONNX wants a subgraph's outputs to be its own.
    const std::string own =
        names_.contains(name) ? name : AddNode({"Identity", {name}, {NewName("Identity")}}).front();
    graph_.outputs.push_back({own, std::move(type)});
  }

  std::string ToBytes() const {
    if (outer_ != nullptr) Fail("a subgraph is not a model; give it to a node, as an attribute");
    if (graph_.outputs.empty()) Fail("the model has no outputs; call AddOutput first");
    model::Model model = {shared_->opsets, graph_};
    InferOutputTypes(model);
    return *Library::Get().Serialize(model);
  }

 private:
  using AttributeValue = decltype(model::Attribute::value);
  // Among a model's graphs.
  struct Shared {
    model::Opsets opsets;
    std::set<std::string> names;
  };

  static AttributeValue ValueOf(const auto& plain) { return plain; }
  static AttributeValue ValueOf(const Tensor& tensor) { return DataOf("", tensor); }
  AttributeValue ValueOf(const ModelBuilder* subgraph) const {
    if (subgraph->graph().outer_.get() != this)
      Fail("a node's subgraph must be from the CreateSubgraph of the node's own graph");
    return std::make_shared<const model::Graph>(subgraph->graph().graph_);
  }

  void Define(const std::vector<std::string>& names) {
    std::set<std::string> added;
    for (const std::string& name : names) {
      if (!name.empty() && (shared_->names.contains(name) || !added.insert(name).second))
        Fail("there is already a tensor '" + name + "'", StatusCode::kAlreadyExists);
    }
    shared_->names.insert(added.begin(), added.end());
    names_.merge(added);
  }

  void CheckVisible(const std::string& name) const {
    for (const Graph* graph = this; graph != nullptr; graph = graph->outer_.get()) {
      if (graph->names_.contains(name)) return;
    }
    if (shared_->names.contains(name)) Fail("the tensor '" + name + "' is in another subgraph");
    const std::vector<std::string_view> names(shared_->names.begin(), shared_->names.end());
    Fail("there is no tensor '" + name + "'" + SuggestNearest(name, names), StatusCode::kNotFound);
  }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  size_t depth_ = 0;
  std::shared_ptr<const Graph> outer_;
  model::Graph graph_;
  std::set<std::string> names_;
};

ModelBuilder::ModelBuilder(int opset, Caller caller) : graph_(std::make_shared<Graph>()) {
  AddOpset("", opset, caller);
}

ModelBuilder::Graph& ModelBuilder::graph() const {
  if (graph_ == nullptr) Fail("the builder has been moved from", StatusCode::kFailedPrecondition);
  return *graph_;
}

void ModelBuilder::AddOpset(const std::string& domain, int version, Caller caller) {
  Blame(caller, [&] { graph().AddOpset(DomainOf(domain), version); });
}

std::string ModelBuilder::AddInput(const std::string& name, DType dtype,
                                   const std::vector<Extent>& shape, Caller caller) {
  return Blame(caller, [&] { return graph().AddTensor(name, TypeOf(dtype, shape), {}); });
}

std::string ModelBuilder::AddInitializedInput(const std::string& name, const Tensor& value,
                                              Caller caller) {
  return Blame(caller, [&] {
    const std::vector<Extent> shape(value.shape().extents().begin(), value.shape().extents().end());
    return graph().AddTensor(name, TypeOf(value.dtype(), shape), DataOf(name, value));
  });
}

std::string ModelBuilder::AddConstant(const std::string& name, const Tensor& value, Caller caller) {
  return Blame(caller, [&] { return graph().AddTensor(name, {}, DataOf(name, value)); });
}

std::vector<std::string> ModelBuilder::AddNodeDef(const NodeDef& node, Caller caller) {
  return Blame(caller, [&] { return graph().AddNode(node); });
}

std::string ModelBuilder::AddNode(const std::string& op_type,
                                  const std::vector<std::string>& inputs,
                                  const std::vector<NodeAttribute>& attributes, Caller caller) {
  return Blame(caller, [&] {
    return graph().AddNode({op_type, inputs, {graph().NewName(op_type)}, attributes}).front();
  });
}

void ModelBuilder::AddOutput(const std::string& name, Caller caller) {
  Blame(caller, [&] { graph().AddOutput(name, {}); });
}

void ModelBuilder::AddOutput(const std::string& name, DType dtype, const std::vector<Extent>& shape,
                             Caller caller) {
  Blame(caller, [&] { graph().AddOutput(name, TypeOf(dtype, shape)); });
}

ModelBuilder ModelBuilder::CreateSubgraph(Caller caller) {
  return Blame(caller, [&] {
    graph();
    return ModelBuilder(std::make_shared<Graph>(std::shared_ptr<const Graph>(graph_)));
  });
}

std::string ModelBuilder::ToBytes(Caller caller) const {
  return Blame(caller, [&] { return graph().ToBytes(); });
}

}  // namespace weft::onnx
