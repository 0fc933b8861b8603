#include "weft/compiler/onnx/library/protos.h"

#include <cstring>
#include <utility>

namespace weft::onnx {
namespace {

using ::onnx::AttributeProto;
using ::onnx::TensorProto;

std::string Domain(const std::string& spelt) { return spelt == "ai.onnx" ? "" : spelt; }

template <typename Field>
auto ToVector(const Field& field) {
  return std::vector<typename Field::value_type>(field.begin(), field.end());
}

// The low `size` bytes of each number. The field is emptied, as it may be large.
template <typename Field>
std::string TakeBytes(Field& field, size_t size) {
  std::string bytes(field.size() * size, '\0');
  for (int i = 0; i < field.size(); ++i) std::memcpy(&bytes[i * size], &field[i], size);
  Field().Swap(&field);
  return bytes;
}

std::string TakeBytes(TensorProto& proto) {
  if (proto.has_raw_data()) return std::move(*proto.mutable_raw_data());
  const size_t size = DTypeSize(model::DTypeOf(proto.data_type()));
  switch (proto.data_type()) {
    case TensorProto::FLOAT:
      return TakeBytes(*proto.mutable_float_data(), size);
    case TensorProto::DOUBLE:
      return TakeBytes(*proto.mutable_double_data(), size);
    case TensorProto::INT64:
      return TakeBytes(*proto.mutable_int64_data(), size);
    case TensorProto::UINT32:
    case TensorProto::UINT64:
      return TakeBytes(*proto.mutable_uint64_data(), size);
    default:
      return TakeBytes(*proto.mutable_int32_data(), size);
  }
}

model::Data Take(::onnx::SparseTensorProto& proto) {
  return {.name = proto.values().name(),
          .data_type = proto.values().data_type(),
          .dims = ToVector(proto.dims()),
          .sparse = {onnx::Take(*proto.mutable_values()), onnx::Take(*proto.mutable_indices())}};
}

model::Type ReadType(const ::onnx::TypeProto& proto) {
  model::Type type = {.is_optional = proto.has_optional_type()};
  const auto& held = type.is_optional ? proto.optional_type().elem_type() : proto;
  type.is_sequence = held.has_sequence_type();
  const auto& tensor = (type.is_sequence ? held.sequence_type().elem_type() : held).tensor_type();
  type.data_type = tensor.elem_type();
  if (!tensor.has_shape()) return type;
  type.shape.emplace();
  for (const auto& dim : tensor.shape().dim())
    type.shape->push_back({dim.has_dim_value() ? dim.dim_value() : -1, dim.dim_param()});
  return type;
}

template <typename Field>
std::vector<model::Attribute> TakeAttributes(Field& field) {
  std::vector<model::Attribute> attributes;
  for (AttributeProto& attribute : field) attributes.push_back(onnx::Take(attribute));
  return attributes;
}

template <typename Proto>
std::vector<model::Node> TakeNodes(Proto& proto) {
  std::vector<model::Node> nodes;
  for (::onnx::NodeProto& node : *proto.mutable_node()) {
    nodes.push_back({node.name(), Domain(node.domain()), node.op_type(), node.overload(),
                     ToVector(node.input()), ToVector(node.output()),
                     TakeAttributes(*node.mutable_attribute())});
  }
  return nodes;
}

model::Graph Take(::onnx::GraphProto& proto) {
  model::Graph graph = {.nodes = TakeNodes(proto)};
  for (const auto& info : proto.input())
    graph.inputs.push_back({info.name(), ReadType(info.type())});
  for (const auto& info : proto.output())
    graph.outputs.push_back({info.name(), ReadType(info.type())});
  for (auto& dense : *proto.mutable_initializer()) graph.initializers.push_back(onnx::Take(dense));
  for (auto& sparse : *proto.mutable_sparse_initializer())
    graph.initializers.push_back(Take(sparse));
  return graph;
}

template <typename Proto>
model::Opsets ReadOpsets(const Proto& proto) {
  model::Opsets opsets;
  for (const auto& opset : proto.opset_import()) {
    int64_t& version = opsets[Domain(opset.domain())];
    version = std::max(version, opset.version());
  }
  return opsets;
}

void Write(const model::Data& data, TensorProto& proto) {
  if (!data.name.empty()) proto.set_name(data.name);
  proto.set_data_type(data.data_type);
  proto.mutable_dims()->Add(data.dims.begin(), data.dims.end());
  if (data.bytes != nullptr) proto.set_raw_data(*data.bytes);
}

void Write(const model::ValueInfo& info, ::onnx::ValueInfoProto& proto) {
  proto.set_name(info.name);
  if (info.type.shape) *proto.mutable_type() = ToProto(info.type);
}

void Write(const model::Graph& graph, const std::string& name, ::onnx::GraphProto& proto) {
  proto.set_name(name);
  for (const model::ValueInfo& input : graph.inputs) Write(input, *proto.add_input());
  for (const model::ValueInfo& output : graph.outputs) Write(output, *proto.add_output());
  for (const model::Data& data : graph.initializers) Write(data, *proto.add_initializer());
  for (const model::Node& node : graph.nodes) *proto.add_node() = ToProto(node);
}

// That of the release which brought the opset, or 8 for an earlier one. A reader refuses a version
// that is newer than itself.
int64_t IrVersionFor(int64_t opset) {
  constexpr auto kLastOpsetsFrom8 = std::to_array<int64_t>({18, 20, 22, 23, 24});
  return 8 + (std::ranges::lower_bound(kLastOpsetsFrom8, opset) - kLastOpsetsFrom8.begin());
}

// Sets an attribute's kind and value.
struct AttributeWriter {
  void operator()(const auto& /*other*/) const {}
  void operator()(int64_t value) const { Of(AttributeProto::INT).set_i(value); }
  void operator()(float value) const { Of(AttributeProto::FLOAT).set_f(value); }
  void operator()(const std::string& value) const { Of(AttributeProto::STRING).set_s(value); }
  void operator()(const std::vector<int64_t>& list) const {
    Of(AttributeProto::INTS).mutable_ints()->Add(list.begin(), list.end());
  }
  void operator()(const std::vector<float>& list) const {
    Of(AttributeProto::FLOATS).mutable_floats()->Add(list.begin(), list.end());
  }
  void operator()(const std::vector<std::string>& list) const {
    Of(AttributeProto::STRINGS).mutable_strings()->Add(list.begin(), list.end());
  }
  void operator()(const model::Data& data) const {
    Write(data, *Of(AttributeProto::TENSOR).mutable_t());
  }
  void operator()(const std::shared_ptr<const model::Graph>& graph) const {
    Write(*graph, name, *Of(AttributeProto::GRAPH).mutable_g());
  }

  AttributeProto& Of(AttributeProto::AttributeType kind) const {
    AttributeProto& proto = *node.add_attribute();
    proto.set_name(name);
    proto.set_type(kind);
    return proto;
  }

  ::onnx::NodeProto& node;
  const std::string& name;
};

decltype(model::Attribute::value) TakeValue(AttributeProto& proto) {
  switch (proto.type()) {
    case AttributeProto::INT:
      return proto.i();
    case AttributeProto::FLOAT:
      return proto.f();
    case AttributeProto::STRING:
      return proto.s();
    case AttributeProto::INTS:
      return ToVector(proto.ints());
    case AttributeProto::FLOATS:
      return ToVector(proto.floats());
    case AttributeProto::STRINGS:
      return ToVector(proto.strings());
    case AttributeProto::TENSOR:
      return onnx::Take(*proto.mutable_t());
    case AttributeProto::SPARSE_TENSOR:
      return Take(*proto.mutable_sparse_tensor());
    case AttributeProto::GRAPH:
      return std::make_shared<const model::Graph>(Take(*proto.mutable_g()));
    default:
      return {};
  }
}

}  // namespace

model::Data Take(TensorProto& proto) {
  model::Data data = {proto.name(), proto.data_type(), ToVector(proto.dims())};
  if (proto.data_location() == TensorProto::EXTERNAL) {
    data.external.emplace();
    for (const auto& entry : proto.external_data()) (*data.external)[entry.key()] = entry.value();
  } else {
    data.strings = ToVector(proto.string_data());
    data.bytes = std::make_shared<std::string>(TakeBytes(proto));
  }
  return data;
}

model::Attribute Take(AttributeProto& proto) {
  if (!proto.ref_attr_name().empty()) return {proto.name(), {}, proto.ref_attr_name()};
  return {proto.name(), TakeValue(proto)};
}

model::Function Take(::onnx::FunctionProto& proto) {
  model::Function function = {Domain(proto.domain()),
                              proto.name(),
                              proto.overload(),
                              ReadOpsets(proto),
                              TakeAttributes(*proto.mutable_attribute_proto()),
                              {.nodes = TakeNodes(proto)}};
  for (const std::string& name : proto.input()) function.body.inputs.push_back({name});
  for (const std::string& name : proto.output()) function.body.outputs.push_back({name});
  return function;
}

model::Model Take(::onnx::ModelProto& proto) {
  model::Model model = {ReadOpsets(proto), Take(*proto.mutable_graph())};
  for (auto& function : *proto.mutable_functions()) model.functions.push_back(Take(function));
  return model;
}

::onnx::ModelProto ToProto(const model::Model& model) {
  ::onnx::ModelProto proto;
  proto.set_ir_version(IrVersionFor(model.opsets.at("")));
  proto.set_producer_name("weft");
  for (const auto& [domain, version] : model.opsets) {
    ::onnx::OperatorSetIdProto& opset = *proto.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  Write(model.graph, "main", *proto.mutable_graph());
  return proto;
}

::onnx::NodeProto ToProto(const model::Node& node) {
  ::onnx::NodeProto proto;
  proto.set_name(node.name);
  proto.set_domain(node.domain);
  proto.set_op_type(node.op_type);
  for (const std::string& name : node.inputs) proto.add_input(name);
  for (const std::string& name : node.outputs) proto.add_output(name);
  for (const model::Attribute& attribute : node.attributes)
    std::visit(AttributeWriter{proto, attribute.name}, attribute.value);
  return proto;
}

::onnx::TypeProto ToProto(const model::Type& type) {
  ::onnx::TypeProto proto;
  if (!type.shape) return proto;
  proto.mutable_tensor_type()->set_elem_type(type.data_type);
  auto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const model::Dimension& dimension : *type.shape) {
    auto& dim = *shape.add_dim();
    if (dimension.extent >= 0) dim.set_dim_value(dimension.extent);
    if (!dimension.symbol.empty()) dim.set_dim_param(dimension.symbol);
  }
  return proto;
}

}  // namespace weft::onnx
