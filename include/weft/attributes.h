// Kernel parameters that read an op's attributes. Each is a view into the loaded program, and may
// be kept for as long as the run that received it lasts.
#ifndef WEFT_ATTRIBUTES_H_
#define WEFT_ATTRIBUTES_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "weft/abi.h"
#include "weft/status.h"
#include "weft/types.h"

namespace weft {

// A scalar of exactly type T, as in `{offset = 3 : i32}`.
template <typename T>
class Attribute {
 public:
  static_assert(kIsUnboxed<T> && kDTypeOf<T> != WEFT_DTYPE_NONE,
                "Attribute<T> needs a scalar type; for text use StringAttribute");
  explicit Attribute(T value) : value_(value) {}
  T get() const { return value_; }
  T operator*() const { return value_; }

 private:
  T value_;
};

class StringAttribute {
 public:
  explicit StringAttribute(const WeftAttribute* attribute) : attribute_(attribute) {}
  std::string_view get() const {
    return {static_cast<const char*>(attribute_->data), attribute_->count};
  }
  std::string_view operator*() const { return get(); }

 private:
  const WeftAttribute* attribute_;
};

// An array of scalars of exactly type T, as in `{sizes = [2 : i32, 3 : i32]}`.
template <typename T>
class ArrayAttribute : public std::span<const T> {
 public:
  static_assert(kIsUnboxed<T> && kDTypeOf<T> != WEFT_DTYPE_NONE,
                "ArrayAttribute<T> needs a scalar type; for other arrays use AnyAttribute");
  explicit ArrayAttribute(const WeftAttribute* attribute)
      : std::span<const T>(static_cast<const T*>(attribute->data), attribute->count) {}
};

// A scalar type, as in `{type = f32}`.
class TypeAttribute {
 public:
  explicit TypeAttribute(const WeftAttribute* attribute) : dtype_(attribute->dtype) {}
  DType get() const { return dtype_; }

 private:
  DType dtype_;
};

// An attribute of any kind. The As...() methods throw StatusError if it is of another kind.
class AnyAttribute {
 public:
  explicit AnyAttribute(const WeftAttribute* attribute) : attribute_(attribute) {}

  WeftAttributeKind kind() const { return attribute_->kind; }
  DType dtype() const { return attribute_->dtype; }
  const WeftAttribute* handle() const { return attribute_; }

  template <typename T>
  T As() const {
    Require(kind() == WEFT_ATTRIBUTE_SCALAR && dtype() == kDTypeOf<T>, TypeName<T>());
    return internal::FromBits<T>(attribute_->bits);
  }
  std::string_view AsString() const {
    Require(kind() == WEFT_ATTRIBUTE_STRING, "a string");
    return StringAttribute(attribute_).get();
  }
  // The elements of an array of scalars, or of a dense value.
  template <typename T>
  std::span<const T> AsSpan() const {
    const bool empty = kind() == WEFT_ATTRIBUTE_ARRAY && attribute_->count == 0;
    const bool packed = kind() == WEFT_ATTRIBUTE_ARRAY || kind() == WEFT_ATTRIBUTE_DENSE;
    if (!empty && !(packed && dtype() == kDTypeOf<T>)) {
      Require(false, "elements of type " + std::string(TypeName<T>()));
    }
    return {static_cast<const T*>(attribute_->data), attribute_->count};
  }

  // Of an array.
  size_t size() const {
    Require(kind() == WEFT_ATTRIBUTE_ARRAY, "an array");
    return attribute_->count;
  }
  AnyAttribute operator[](size_t index) const {
    if (index >= size())
      Require(false, "an array of more than " + std::to_string(index) + " elements");
    return AnyAttribute(attribute_->elements[index]);
  }

  // For messages: "i32", "a string", "an array of f32".
  std::string Describe() const { return Describe(kind(), dtype()); }
  static std::string Describe(WeftAttributeKind kind, DType dtype) {
    std::string type(DTypeName(dtype));
    const std::string of = dtype == WEFT_DTYPE_NONE ? "" : " of " + type;
    switch (kind) {
      case WEFT_ATTRIBUTE_UNIT:
        return "a unit attribute";
      case WEFT_ATTRIBUTE_SCALAR:
        return type;
      case WEFT_ATTRIBUTE_STRING:
        return "a string";
      case WEFT_ATTRIBUTE_TYPE:
        return "a type";
      case WEFT_ATTRIBUTE_DENSE:
        return "a dense value" + of;
      case WEFT_ATTRIBUTE_ARRAY:
        return "an array" + of;
      case WEFT_ATTRIBUTE_FUNCTION:
        return "a function";
      case WEFT_ATTRIBUTE_REMAINING:
        return "any attributes";
      default:
        return "any attribute";
    }
  }

 private:
  void Require(bool holds, std::string_view wanted) const {
    if (holds) return;
    throw StatusError(
        {StatusCode::kInvalidArgument,
         "expected an attribute with " + std::string(wanted) + ", found " + Describe()});
  }

  const WeftAttribute* attribute_;
};

// A shaped constant, as in `{table = dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>}`. Row-major.
class DenseAttribute : public AnyAttribute {
 public:
  using AnyAttribute::AnyAttribute;
  std::span<const int64_t> shape() const { return {handle()->shape, handle()->rank}; }
  size_t size() const { return handle()->count; }
  const void* data() const { return handle()->data; }
};

// Every attribute that no earlier parameter took, as an array in name order.
class RemainingAttributes : public AnyAttribute {
 public:
  using AnyAttribute::AnyAttribute;
};

// State worked out from an op's attributes once, when the program is loaded, by
//   static Result<State> State::Prepare(RemainingAttributes all_attributes);
// An error from it fails the load. Calls on any thread share the state.
template <typename State>
class Prepared {
 public:
  explicit Prepared(const State* state) : state_(state) {}
  const State& operator*() const { return *state_; }
  const State* operator->() const { return state_; }

 private:
  const State* state_;
};

}  // namespace weft

#endif  // WEFT_ATTRIBUTES_H_
