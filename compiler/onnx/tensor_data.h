// From the tensors that a model stores to checked ones, with no copy of their elements.
#ifndef WEFT_COMPILER_ONNX_TENSOR_DATA_H_
#define WEFT_COMPILER_ONNX_TENSOR_DATA_H_

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "weft/compiler/onnx/model.h"
#include "weft/compiler/source.h"
#include "weft/tensor.h"
#include "weft/tensor/ops/tensor_type.h"

namespace llvm {
class MemoryBuffer;
}  // namespace llvm

namespace weft::onnx {

class TensorReader {
 public:
  // It reads no external data.
  TensorReader() = default;
  explicit TensorReader(const Source& source);

  // Throws StatusError, with kUnimplemented for an element type that weft lacks.
  Tensor Read(const model::Data& data);

 private:
  Tensor ReadExternal(DType dtype, const model::Data& data);
  Tensor ReadSparse(DType dtype, const model::Data& data);
  const std::shared_ptr<llvm::MemoryBuffer>& Map(const std::string& location);

  std::filesystem::path folder_;
  std::filesystem::path link_folder_;  // If the model was named through a link, where that is.
  std::map<std::string, std::shared_ptr<llvm::MemoryBuffer>> files_;
  size_t sparse_bytes_ = 0;
};

inline tensor::TensorType TypeOf(const Tensor& tensor) {
  return {tensor.dtype(), {tensor.shape().extents().begin(), tensor.shape().extents().end()}};
}

// With a copy of `elements`, or zeros if that is null. `type` is static.
Tensor CopyOf(const tensor::TensorType& type, const void* elements);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_TENSOR_DATA_H_
