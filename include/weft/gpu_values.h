// The values that live on a GPU. Include weft/gpu.h.
#ifndef WEFT_GPU_VALUES_H_
#define WEFT_GPU_VALUES_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/internal/gpu_abi.h"
#include "weft/shape.h"
#include "weft/status.h"
#include "weft/types.h"

namespace weft {
namespace internal {

// A shared reference to a WeftGpuObject, or to a class that derives from it. One with no `destroy`
// lasts for ever, and is not counted.
template <typename T = WeftGpuObject>
class GpuRef {
 public:
  GpuRef() = default;
  GpuRef(const GpuRef& other) noexcept : GpuRef(Share(other.object_)) {}
  GpuRef(GpuRef&& other) noexcept : object_(other.Release()) {}
  template <typename Derived>
  GpuRef(GpuRef<Derived> other) noexcept : object_(other.Release()) {}  // NOLINT(*-explicit-*)
  GpuRef& operator=(GpuRef other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~GpuRef() {
    if (object_ != nullptr && object_->destroy != nullptr &&
        (unique() || __atomic_sub_fetch(&object_->references, 1, __ATOMIC_ACQ_REL) == 0))
      object_->destroy(object_);
  }

  static GpuRef Adopt(T* object) noexcept {
    GpuRef reference;
    reference.object_ = object;
    return reference;
  }
  static GpuRef Share(T* object) noexcept {
    if (object != nullptr && object->destroy != nullptr)
      __atomic_fetch_add(&object->references, 1, __ATOMIC_RELAXED);
    return Adopt(object);
  }
  T* Release() noexcept { return std::exchange(object_, nullptr); }

  T* get() const { return object_; }
  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }
  bool unique() const { return __atomic_load_n(&object_->references, __ATOMIC_ACQUIRE) == 1; }

 private:
  T* object_ = nullptr;
};

}  // namespace internal

namespace gpu {

// A row-major array of scalars in a GPU's memory, as `!weft_gpu.tensor`. It is an immutable value:
// only the kernel that makes it may write it. It exists as soon as that kernel's work is queued,
// and weft makes each reader wait for that work. Copies share the memory.
//
// Thread safety: like std::shared_ptr.
class DeviceTensor {
 public:
  // Holds nothing, as does one that has been moved from. Using it is an error.
  DeviceTensor() = default;
  // For weft's own use. `buffer` must have ByteSize(dtype, shape) bytes.
  DeviceTensor(internal::GpuRef<> buffer, DType dtype, const Shape& shape)
      : buffer_(std::move(buffer)),
        dtype_(dtype),
        byte_size_(ByteSize(dtype, shape)),
        shape_(shape) {}
  DeviceTensor(internal::GpuRef<> buffer, const DeviceTensor& like)
      : buffer_(std::move(buffer)),
        dtype_(like.dtype_),
        byte_size_(like.byte_size_),
        shape_(like.shape_) {}
  void ReplaceBuffer(internal::GpuRef<> buffer) { buffer_ = std::move(buffer); }

  // Throws StatusError if no such tensor can exist.
  static size_t ByteSize(DType dtype, const Shape& shape) {
    const size_t element = DTypeSize(dtype);
    if (element == 0)
      throw StatusError({StatusCode::kInvalidArgument, "a GPU tensor holds only scalars"});
    const auto count = static_cast<size_t>(*shape.ElementCount());
    if (count > PTRDIFF_MAX / element) {
      throw StatusError({StatusCode::kOutOfRange, "the size of a tensor with the shape " +
                                                      shape.ToString() + " overflows i64"});
    }
    return count * element;
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  // The number of elements.
  size_t size() const { return byte_size() / DTypeSize(dtype_); }
  size_t byte_size() const { return buffer_ ? byte_size_ : 0; }
  // The GPU's number, as `weft devices` gives it.
  int device() const { return buffer_ ? buffer_->device : 0; }

  // The elements' address on the GPU, for work that this thread's kernel queues on its Stream. It
  // is null if there are none. Throws StatusError in any other place, or unless T is void or the
  // element type. Cast from void for CUDA's own types, such as __half.
  template <typename T = void>
  const T* data() const {
    return Address<T>(false);
  }
  // The same, for a tensor from the kernel's Stream::Allocate or Stream::Writable.
  template <typename T = void>
  T* mutable_data() const {
    return Address<T>(true);
  }

  // For messages: "f32 with shape [2, 3]".
  std::string TypeAndShape() const {
    return std::string(DTypeName(dtype_)) + " with shape " + shape_.ToString();
  }

  // Throws StatusError if it holds nothing.
  const internal::GpuRef<>& buffer() const {
    if (!buffer_) ThrowUnset();
    return buffer_;
  }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] static void ThrowUnset() {
    throw StatusError({StatusCode::kInvalidArgument, "the GPU tensor is not set"});
  }

  template <typename T>
  T* Address(bool writes) const {
    if constexpr (!std::is_void_v<T>) {
      static_assert(kDTypeOf<T> != WEFT_DTYPE_NONE,
                    "T must be void or one of weft's element types");
      if (kDTypeOf<T> != dtype_) {
        throw StatusError({StatusCode::kInvalidArgument, "expected a tensor of " +
                                                             std::string(TypeName<T>()) +
                                                             ", found one of " + TypeAndShape()});
      }
    }
    void* address = nullptr;
    internal::ThrowIfError(buffer()->api->address(buffer_.get(), writes ? 1 : 0, &address));
    return static_cast<T*>(address);
  }

  internal::GpuRef<> buffer_;
  DType dtype_ = WEFT_DTYPE_F32;
  size_t byte_size_ = 0;
  Shape shape_;
};

// CUDA kernels that are loaded on one GPU, as `!weft_gpu.module`. Copies share them.
class Module {
 public:
  // For weft's own use.
  explicit Module(internal::GpuRef<> loaded) : loaded_(std::move(loaded)) {}
  Module(const Module&) = default;
  Module& operator=(const Module&) = default;
  ~Module() = default;

  int device() const { return loaded_->device; }
  WeftGpuObject* handle() const { return loaded_.get(); }

 private:
  internal::GpuRef<> loaded_;
};

}  // namespace gpu
}  // namespace weft

WEFT_DECLARE_TYPE(weft::gpu::DeviceTensor, "!weft_gpu.tensor");
WEFT_DECLARE_TYPE(weft::gpu::Module, "!weft_gpu.module");

#endif  // WEFT_GPU_VALUES_H_
