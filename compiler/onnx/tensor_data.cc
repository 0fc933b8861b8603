#include "weft/compiler/onnx/tensor_data.h"

#include <cstring>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "llvm/Support/MemoryBuffer.h"
#include "weft/compiler/folder.h"
#include "weft/compiler/onnx/errors.h"
#include "weft/compiler/onnx/library.h"
#include "weft/compiler/onnx/value.h"

namespace weft::onnx {
namespace {

namespace fs = std::filesystem;

// Of all the sparse tensors of a model, once they are dense.
constexpr size_t kMaxSparseBytes = size_t{1} << 30;

// Fails for a shape that is negative or absurd.
size_t BytesOf(DType dtype, const model::Data& data) {
  const Shape shape(data.dims);
  int64_t bytes = 0;
  if (__builtin_mul_overflow(*shape.ElementCount(), DTypeSize(dtype), &bytes))
    Invalid("the size of the shape ", shape.ToString(), " overflows i64");
  return bytes;
}

void CheckSize(DType dtype, const model::Data& data, size_t found) {
  if (const size_t needed = BytesOf(dtype, data); found != needed) {
    Invalid("a tensor of ", DTypeName(dtype), " with shape ", FormatList(data.dims), " needs ",
            needed, " bytes, but it has ", found);
  }
}

std::optional<uint64_t> NumberIn(const model::Data& data, const std::string& key) {
  const auto found = data.external->find(key);
  if (found == data.external->end()) return std::nullopt;
  uint64_t number = 0;
  if (!absl::SimpleAtoi(found->second, &number))
    Invalid("its ", key, " must be a number of bytes, found '", found->second, "'");
  return number;
}

}  // namespace

DType ElementType(int64_t onnx_type) {
  const DType dtype = model::DTypeOf(onnx_type);
  if (dtype == WEFT_DTYPE_NONE)
    Unsupported("weft does not have the element type ", Library::Get().DataTypeName(onnx_type));
  return dtype;
}

Tensor CopyOf(const TensorType& type, const void* elements) {
  const auto bytes = std::make_shared<std::vector<std::byte>>(type.bytes());
  if (elements != nullptr && !bytes->empty()) std::memcpy(bytes->data(), elements, bytes->size());
  return *Tensor::Wrap(type.dtype, Shape(type.dims), {bytes, bytes->data()});
}

TensorReader::TensorReader(const Source& source) : folder_(source.folder) {
  std::error_code absent;
  if (!folder_.empty() && fs::is_symlink(source.name, absent) &&
      fs::canonical(source.name, absent).parent_path() == folder_) {
    link_folder_ = fs::absolute(source.name).parent_path();
  }
}

Tensor TensorReader::Read(const model::Data& data) {
  const DType dtype = ElementType(data.data_type);
  if (!data.sparse.empty()) return ReadSparse(dtype, data);
  if (data.external) {
    const auto location = data.external->find("location");
    if (location == data.external->end()) Invalid("its external data has no location");
    return About("cannot read its external data '" + location->second + "'",
                 [&] { return ReadExternal(dtype, data); });
  }
  CheckSize(dtype, data, data.bytes->size());
  return *Tensor::Wrap(dtype, Shape(data.dims), {data.bytes, data.bytes->data()});
}

const std::shared_ptr<llvm::MemoryBuffer>& TensorReader::Map(const std::string& location) {
  std::shared_ptr<llvm::MemoryBuffer>& file = files_[location];
  if (file != nullptr) return file;
  if (folder_.empty()) Invalid("the model has no folder to look in, as it is not from a file");
  std::error_code absent;
  // A cache of downloads keeps a folder of links, to files that have other names in another.
  const bool is_by_link = !link_folder_.empty() && fs::exists(link_folder_ / location, absent);
  const fs::path path =
      *FindInside(is_by_link ? link_folder_ : folder_, location, "model", folder_);
  auto mapped = llvm::MemoryBuffer::getFile(path.string(), /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  if (!mapped) Invalid(mapped.getError().message());
  return file = std::move(*mapped);
}

Tensor TensorReader::ReadExternal(DType dtype, const model::Data& data) {
  const std::shared_ptr<llvm::MemoryBuffer>& file = Map(data.external->at("location"));
  const uint64_t offset = NumberIn(data, "offset").value_or(0);
  const uint64_t length = NumberIn(data, "length").value_or(BytesOf(dtype, data));
  CheckSize(dtype, data, length);
  const size_t size = file->getBufferSize();
  if (file->getBuffer().starts_with("version https://git-lfs"))
    Invalid("it is a Git LFS pointer, so run 'git lfs pull'");
  if (offset > size || length > size - offset)
    Invalid("it needs ", length, " bytes from offset ", offset, ", but the file has ", size);
  const char* first = file->getBufferStart() + offset;
  if (reinterpret_cast<uintptr_t>(first) % DTypeSize(dtype) != 0)
    return CopyOf({dtype, {data.dims.begin(), data.dims.end()}}, first);
  return *Tensor::Wrap(dtype, Shape(data.dims), {file, const_cast<char*>(first)});
}

Tensor TensorReader::ReadSparse(DType dtype, const model::Data& data) {
  const size_t bytes = BytesOf(dtype, data);
  if (bytes > kMaxSparseBytes - sparse_bytes_)
    PastLimit("a model's sparse tensors may stand for ", kMaxSparseBytes >> 30, " GiB in all");
  sparse_bytes_ += bytes;
  const Tensor values = Read(data.sparse[0]);
  const Tensor index_tensor = Read(data.sparse[1]);
  const std::span<const int64_t> indices = index_tensor.Elements<const int64_t>();
  Tensor dense = CopyOf({dtype, {data.dims.begin(), data.dims.end()}}, nullptr);
  // An index is one number into the flat tensor, or else one for each axis.
  const std::vector<int64_t> extents = index_tensor.shape().rank() == 1
                                           ? std::vector{static_cast<int64_t>(dense.size())}
                                           : data.dims;
  if (indices.size() != values.size() * extents.size() || (extents.empty() && values.size() > 1))
    Invalid("a sparse tensor has ", values.size(), " values and ", indices.size(), " indices");
  const size_t size = DTypeSize(dtype);
  for (size_t i = 0; i < values.size(); ++i) {
    size_t position = 0;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      const int64_t index = indices[(i * extents.size()) + axis];
      if (index < 0 || index >= extents[axis])
        Invalid("the sparse index ", index, " is out of range");
      position = (position * extents[axis]) + index;
    }
    std::memcpy(static_cast<char*>(dense.data()) + (position * size),
                static_cast<const char*>(values.data()) + (i * size), size);
  }
  return dense;
}

}  // namespace weft::onnx
