// The parts of ONNX's protobuf messages that weft reads, as plain structs. Nothing is checked yet.
#ifndef WEFT_COMPILER_ONNX_MODEL_H_
#define WEFT_COMPILER_ONNX_MODEL_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "weft/types.h"

namespace weft::onnx::model {

// By TensorProto.DataType.
inline constexpr auto kDTypes = std::to_array<DType>(
    {WEFT_DTYPE_NONE, WEFT_DTYPE_F32, WEFT_DTYPE_UI8, WEFT_DTYPE_I8, WEFT_DTYPE_UI16,
     WEFT_DTYPE_I16, WEFT_DTYPE_I32, WEFT_DTYPE_I64, WEFT_DTYPE_NONE, WEFT_DTYPE_I1, WEFT_DTYPE_F16,
     WEFT_DTYPE_F64, WEFT_DTYPE_UI32, WEFT_DTYPE_UI64, WEFT_DTYPE_NONE, WEFT_DTYPE_NONE,
     WEFT_DTYPE_BF16});
inline constexpr int32_t kStringType = 8;

// WEFT_DTYPE_NONE for one that no core op takes.
inline DType DTypeOf(int64_t data_type) {
  return data_type >= 0 && data_type < std::ssize(kDTypes) ? kDTypes[data_type] : WEFT_DTYPE_NONE;
}
inline int32_t DataTypeOf(DType dtype) {
  return static_cast<int32_t>(std::ranges::find(kDTypes, dtype) - kDTypes.begin());
}

struct Dimension {
  int64_t extent = -1;  // Negative if it is not fixed.
  std::string symbol;
};

// A tensor, a sequence of tensors, or an optional one of those.
struct Type {
  int32_t data_type = 0;  // 0 for any other type, and for none.
  std::optional<std::vector<Dimension>> shape;
  bool is_sequence = false;
  bool is_optional = false;
};

struct ValueInfo {
  std::string name;
  Type type;
};

// A TensorProto or a SparseTensorProto.
struct Data {
  std::string name;
  int32_t data_type = 0;
  std::vector<int64_t> dims;
  // One of these has the elements:
  std::shared_ptr<std::string> bytes;  // Whichever field held them.
  std::vector<std::string> strings;
  std::optional<std::map<std::string, std::string>> external;
  std::vector<Data> sparse;  // The values and their indices.
};

struct Graph;

struct Attribute {
  std::string name;
  // Nothing for a reference, and for a kind that no op has.
  std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>,
               std::vector<float>, std::vector<std::string>, Data, std::shared_ptr<const Graph>>
      value;
  std::string reference;  // To an attribute of the enclosing function.
};

struct Node {
  std::string name;
  std::string domain;  // Empty for ONNX's own, however it was spelt.
  std::string op_type;
  std::string overload;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;
};

struct Graph {
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<Data> initializers;
  std::vector<Node> nodes;
};

// Versions by domain.
using Opsets = std::map<std::string, int64_t>;

struct Function {
  std::string domain;
  std::string name;
  std::string overload;
  Opsets opsets;
  std::vector<Attribute> defaults;
  Graph body;
};

struct Model {
  Opsets opsets;
  Graph graph;
  std::vector<Function> functions;
};

// What ONNX defines for an op at some opset.
struct Schema {
  int since_version = 1;
  int least_inputs = 0;
  int most_inputs = 0;
  int most_outputs = 0;
  std::vector<Attribute> attributes;  // With the default, if there is one.
  bool has_function_body = false;
};

}  // namespace weft::onnx::model

#endif  // WEFT_COMPILER_ONNX_MODEL_H_
