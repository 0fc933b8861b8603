#include "weft/compiler/onnx/library.h"

#include <climits>
#include <exception>
#include <map>
#include <mutex>

#include "onnx/defs/parser.h"
#include "onnx/defs/schema.h"
#include "weft/compiler/onnx/library/protos.h"

namespace weft::onnx {
namespace {

using ::onnx::OpSchema;
using ::onnx::OpSchemaRegistry;

Status Invalid(std::string_view message) { return {StatusCode::kInvalidArgument, message}; }

model::Schema Describe(const OpSchema& schema) {
  model::Schema described = {
      .since_version = schema.since_version(),
      .least_inputs = schema.min_input(),
      .most_inputs = schema.max_input(),
      .most_outputs = schema.max_output(),
      .has_function_body = schema.HasFunction() || schema.HasContextDependentFunction()};
  for (const auto& [name, attribute] : schema.attributes()) {
    ::onnx::AttributeProto default_value = attribute.default_value;
    described.attributes.push_back({name, Take(default_value).value});
  }
  return described;
}

// A body is written for one opset, and may be wrong at a later one. So it is read at its own: the
// last of `versions` up to `opset`, or else the first.
int VersionOfBody(const std::vector<int>& versions, int opset) {
  const auto after = std::ranges::upper_bound(versions, opset);
  return after == versions.begin() ? *after : after[-1];
}

class LinkedLibrary final : public Library {
 public:
  Result<model::Model> ParseBinary(std::string_view bytes) const override {
    if (bytes.size() > INT_MAX) {
      return Invalid("an ONNX file may have 2 GiB; save a larger model with external data");
    }
    ::onnx::ModelProto proto;
    if (!proto.ParseFromString(bytes)) {
      return Invalid("the file is damaged or cut short, or is not an ONNX model");
    }
    if (!proto.has_graph()) return Invalid("the file has no graph, so it is not an ONNX model");
    return Take(proto);
  }

  Result<model::Model> ParseText(const std::string& text) const override try {
    ::onnx::ModelProto proto;
    const ::onnx::Common::Status status = ::onnx::OnnxParser::Parse(proto, text.c_str());
    if (!status.IsOK()) return Invalid(status.ErrorMessage());
    return Take(proto);
  } catch (const std::exception& error) {
    return Invalid(std::string("the text cannot be parsed: ") + error.what());
  }

  Result<model::Data> ParseTensor(std::string_view bytes) const override {
    ::onnx::TensorProto proto;
    if (bytes.size() > INT_MAX || !proto.ParseFromString(bytes) || !proto.has_data_type())
      return Invalid("the file is damaged, or is not an ONNX tensor");
    return Take(proto);
  }

  const model::Schema* FindSchema(const std::string& domain, const std::string& op_type,
                                  int opset) const override {
    const OpSchema* schema = OpSchemaRegistry::Schema(op_type, opset, domain);
    if (schema == nullptr) return nullptr;
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = schemas_.try_emplace(schema);
    if (is_new) entry->second = Describe(*schema);
    return &entry->second;
  }

  Result<model::Function> FunctionBody(const model::Node& node, int opset,
                                       std::span<const model::Type> inputs) const override try {
    const OpSchema* schema = OpSchemaRegistry::Schema(node.op_type, opset, node.domain);
    ::onnx::FunctionProto body;
    if (schema != nullptr && schema->HasContextDependentFunction()) {
      std::vector<::onnx::TypeProto> types;
      for (const model::Type& type : inputs) types.push_back(ToProto(type));
      const ::onnx::NodeProto proto = ToProto(node);
      if (!schema->BuildContextDependentFunction(
              ::onnx::FunctionBodyBuildContextImpl(proto, types), body,
              VersionOfBody(schema->context_dependent_function_opset_versions(), opset))) {
        return Invalid("ONNX does not define it for these inputs and attributes");
      }
    } else if (schema != nullptr && schema->HasFunction()) {
      body = *schema->GetFunction(VersionOfBody(schema->function_opset_versions(), opset));
    } else {
      return Status(StatusCode::kUnimplemented, "weft does not have this op");
    }
    return Take(body);
  } catch (const std::exception& error) {
    return Invalid(std::string("ONNX cannot make its function body: ") + error.what());
  }

  Status CheckNode(const model::Node& node, int opset) const override try {
    if (!NewestOpset(node.domain)) return {};
    const OpSchema* schema = OpSchemaRegistry::Schema(node.op_type, opset, node.domain);
    if (schema == nullptr)
      return Invalid("ONNX has no op '" + node.op_type + "' at opset " + std::to_string(opset));
    schema->Verify(ToProto(node));
    return {};
  } catch (const std::exception& error) {
    return Invalid(node.op_type + ": " + error.what());
  }

  Result<std::string> Serialize(const model::Model& model) const override {
    const ::onnx::ModelProto proto = ToProto(model);
    if (proto.ByteSizeLong() > INT_MAX) return Invalid("an ONNX file may have 2 GiB");
    return proto.SerializeAsString();
  }

  std::optional<int> NewestOpset(const std::string& domain) const override {
    const auto& ranges = OpSchemaRegistry::DomainToVersionRange::Instance().Map();
    const auto found = ranges.find(domain);
    return found == ranges.end() ? std::nullopt : std::optional(found->second.second);
  }

  std::string DataTypeName(int64_t data_type) const override {
    const auto narrow = static_cast<int>(data_type);
    return narrow == data_type && ::onnx::TensorProto::DataType_IsValid(narrow)
               ? ::onnx::TensorProto::DataType_Name(narrow)
               : std::to_string(data_type);
  }

 private:
  mutable std::mutex mutex_;
  mutable std::map<const OpSchema*, model::Schema> schemas_;
};

}  // namespace
}  // namespace weft::onnx

const weft::onnx::Library* weft_onnx_library() {
  static const auto* const library = new weft::onnx::LinkedLibrary;
  return library;
}
