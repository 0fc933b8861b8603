// The tensor that flows between kernels, as `!tfrt_tensor.tensor`.
#ifndef WEFT_TENSOR_H_
#define WEFT_TENSOR_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/abi.h"
#include "weft/execution_context.h"
#include "weft/shape.h"  // IWYU pragma: export
#include "weft/status.h"
#include "weft/types.h"

namespace weft {

// A row-major array of scalars or strings in host memory. It is a handle: copies share the
// elements, which live until the last copy is gone, even if that is after the host context.
//
// Thread safety: like std::shared_ptr. Use chains to order the kernels that write the elements.
class Tensor {
 public:
  // Of the memory that Allocate gives.
  static constexpr size_t kAlignment = 64;

  // No elements, of type f32 and shape [0].
  Tensor() = default;

  // Takes memory from the host's allocator. Scalars are left uninitialised, and strings are empty.
  // RESOURCE_EXHAUSTED if the allocator has too little.
  static Result<Tensor> Allocate(const ExecutionContext& context, DType dtype, const Shape& shape) {
    WEFT_ASSIGN_OR_RETURN(Tensor tensor, Describe(dtype, shape));
    if (tensor.size_ == 0) return tensor;
    Buffer buffer = context.Allocate(tensor.size_ * ElementSize(dtype), kAlignment);
    if (buffer == nullptr) {
      return Status(StatusCode::kResourceExhausted,
                    "out of memory for a tensor of " + tensor.TypeAndShape());
    }
    if (dtype == WEFT_DTYPE_STRING) {
      tensor.data_ = ConstructStrings(std::move(buffer), tensor.size_);
    } else {
      tensor.data_ = std::shared_ptr<std::byte>(std::move(buffer));
    }
    return tensor;
  }

  // Shares elements that are stored elsewhere. There must be as many as `shape` has.
  static Result<Tensor> Wrap(DType dtype, const Shape& shape, std::shared_ptr<void> elements) {
    WEFT_ASSIGN_OR_RETURN(Tensor tensor, Describe(dtype, shape));
    if (elements == nullptr && tensor.size_ != 0) {
      return Status(StatusCode::kInvalidArgument,
                    "no elements were given for a tensor of " + tensor.TypeAndShape());
    }
    tensor.data_ = std::move(elements);
    return tensor;
  }

  // The same, with no checks, for a caller that knows `size` to be the shape's number of elements.
  static Tensor WrapUnchecked(DType dtype, const Shape& shape, size_t size,
                              std::shared_ptr<void> elements) {
    return {dtype, size, std::move(elements), shape};
  }

  // Copies `values` to the heap: Tensor::Of<float>({2, 2}, {1, 2, 3, 4}). Throws StatusError
  // unless there is one for each element.
  template <typename T>
  static Tensor Of(const Shape& shape, std::span<const T> values) {
    Tensor tensor = *Describe(kDTypeOf<T>, shape);
    if (values.size() != tensor.size_) {
      throw StatusError({StatusCode::kInvalidArgument,
                         "a tensor of " + tensor.TypeAndShape() + " needs " +
                             std::to_string(tensor.size_) + " values, but was given " +
                             std::to_string(values.size())});
    }
    tensor.data_ = std::make_shared<T[]>(values.size());  // NOLINT(*-avoid-c-arrays)
    std::ranges::copy(values, tensor.Elements<T>().begin());
    return tensor;
  }
  template <typename T>
  static Tensor Of(const Shape& shape, std::initializer_list<T> values) {
    return Of(shape, std::span(values.begin(), values.size()));
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  // The number of elements, which is 0 once the tensor has been moved from.
  size_t size() const { return data_ == nullptr ? 0 : size_; }
  size_t byte_size() const { return size() * ElementSize(dtype_); }
  void* data() const { return data_.get(); }
  // What keeps the elements alive.
  const std::shared_ptr<void>& storage() const { return data_; }

  // Throws StatusError unless the elements are of type T, which may be const.
  template <typename T>
  std::span<T> Elements() const {
    using Element = std::remove_const_t<T>;
    if (kDTypeOf<Element> != dtype_) {
      throw StatusError({StatusCode::kInvalidArgument, "expected a tensor of " +
                                                           std::string(TypeName<Element>()) +
                                                           ", found one of " + TypeAndShape()});
    }
    return {static_cast<T*>(data()), size()};
  }

  // For messages: "f32 with shape [2, 3]".
  std::string TypeAndShape() const {
    return std::string(DTypeName(dtype_)) + " with shape " + shape_.ToString();
  }

 private:
  Tensor(DType dtype, size_t size, std::shared_ptr<void> data, const Shape& shape)
      : dtype_(dtype), size_(size), data_(std::move(data)), shape_(shape) {}

  static size_t ElementSize(DType dtype) {
    return dtype == WEFT_DTYPE_STRING ? sizeof(std::string) : DTypeSize(dtype);
  }

  // A tensor that lacks only its elements.
  static Result<Tensor> Describe(DType dtype, const Shape& shape) {
    if (ElementSize(dtype) == 0) {
      return Status(StatusCode::kInvalidArgument, "a tensor holds scalars or strings");
    }
    Tensor tensor;
    tensor.dtype_ = dtype;
    tensor.shape_ = shape;
    WEFT_ASSIGN_OR_RETURN(tensor.size_, shape.ElementCount());
    if (tensor.size_ > PTRDIFF_MAX / ElementSize(dtype)) {
      return Status(StatusCode::kOutOfRange,
                    "the size of a tensor of " + tensor.TypeAndShape() + " overflows i64");
    }
    return tensor;
  }

  static std::shared_ptr<void> ConstructStrings(Buffer buffer, size_t count) {
    auto* strings = reinterpret_cast<std::string*>(buffer.get());
    std::uninitialized_default_construct_n(strings, count);
    return {strings, [buffer = std::move(buffer), count](std::string* first) mutable {
              std::destroy_n(first, count);
              buffer.reset();
            }};
  }

  DType dtype_ = WEFT_DTYPE_F32;
  size_t size_ = 0;
  std::shared_ptr<void> data_;
  Shape shape_ = {0};
};

// These two are in the runtime's library, so a plugin cannot call them.

// Whether the types, shapes and elements agree. Elements compare as numbers: NaN equals nothing.
WEFT_EXPORT bool operator==(const Tensor& a, const Tensor& b);
// Writes the type, the shape and the first elements.
WEFT_EXPORT std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace weft

WEFT_DECLARE_TYPE(weft::Tensor, "!tfrt_tensor.tensor");

#endif  // WEFT_TENSOR_H_
