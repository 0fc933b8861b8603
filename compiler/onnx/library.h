// weft's way to libonnx and protobuf. They are slow to load, so only libweft_onnx.so links them,
// and that is loaded on first need.
#ifndef WEFT_COMPILER_ONNX_LIBRARY_H_
#define WEFT_COMPILER_ONNX_LIBRARY_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weft/compiler/onnx/model.h"
#include "weft/status.h"

namespace weft::onnx {

// Any number of threads may use it at once.
class Library {
 public:
  // Throws StatusError if it cannot be loaded.
  static const Library& Get();

  virtual Result<model::Model> ParseBinary(std::string_view bytes) const = 0;
  virtual Result<model::Model> ParseText(const std::string& text) const = 0;
  virtual Result<model::Data> ParseTensor(std::string_view bytes) const = 0;

  // Null if there is none. It lasts as long as the process.
  virtual const model::Schema* FindSchema(const std::string& domain, const std::string& op_type,
                                          int opset) const = 0;
  // The function body of the schema of `node`, whose inputs have these types.
  virtual Result<model::Function> FunctionBody(const model::Node& node, int opset,
                                               std::span<const model::Type> inputs) const = 0;

  // Against its schema. A node of a domain that ONNX does not define always passes.
  virtual Status CheckNode(const model::Node& node, int opset) const = 0;
  // A ModelProto, without the functions.
  virtual Result<std::string> Serialize(const model::Model& model) const = 0;

  // Nothing for a domain that ONNX does not define.
  virtual std::optional<int> NewestOpset(const std::string& domain) const = 0;
  // Such as "FLOAT8E5M2".
  virtual std::string DataTypeName(int64_t data_type) const = 0;

 protected:
  ~Library() = default;
};

}  // namespace weft::onnx

extern "C" WEFT_EXPORT const weft::onnx::Library* weft_onnx_library();

#endif  // WEFT_COMPILER_ONNX_LIBRARY_H_
