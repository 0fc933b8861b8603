#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <ostream>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "weft/compiler/graph/errors.h"
#include "weft/compiler/graph/strides.h"
#include "weft/float16.h"
#include "weft/graph_values.h"

namespace weft::graph {
namespace {

std::shared_ptr<void> AllocateZeros(size_t bytes) {
  void* memory = std::calloc(std::max<size_t>(bytes, 1), 1);
  if (memory == nullptr) {
    Fail(absl::StrCat("out of memory for an argument of ", bytes, " bytes"),
         StatusCode::kResourceExhausted);
  }
  return {memory, std::free};
}

Tensor Wrap(const Shape& shape, std::shared_ptr<void> elements) {
  if (shape.is_dynamic() || shape.is_tuple()) {
    Fail("an argument is one tensor with fixed lengths, not " + shape.ToString());
  }
  if (reinterpret_cast<uintptr_t>(elements.get()) % DTypeSize(shape.type()) != 0) {
    Fail("the memory for " + shape.ToString() + " is not aligned to the size of an element");
  }
  return *Tensor::Wrap(shape.type(), weft::Shape(shape.lengths()), std::move(elements));
}

Tensor AllocateDense(const Shape& shape) {
  return Wrap(shape, AllocateZeros(shape.elements() * DTypeSize(shape.type())));
}

// The bits of the element that stands for `step`, which is in [0, 32).
uint64_t GeneratedBits(DType type, int step) {
  const double fraction = (step - 16) / 16.0;
  switch (type) {
    case WEFT_DTYPE_I1:
      return step % 2;
    case WEFT_DTYPE_F16:
      return RoundTo<Half>(fraction).bits;
    case WEFT_DTYPE_BF16:
      return RoundTo<BFloat16>(fraction).bits;
    case WEFT_DTYPE_F32:
      return internal::ToBits(static_cast<float>(fraction));
    case WEFT_DTYPE_F64:
      return internal::ToBits(fraction);
    default:
      return type >= WEFT_DTYPE_UI8 ? step : step - 16;
  }
}

// 0 for a type that has none.
uint64_t InfinityBits(DType type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (type) {
    case WEFT_DTYPE_F16:
      return RoundTo<Half>(kInfinity).bits;
    case WEFT_DTYPE_BF16:
      return RoundTo<BFloat16>(kInfinity).bits;
    case WEFT_DTYPE_F32:
      return internal::ToBits(static_cast<float>(kInfinity));
    case WEFT_DTYPE_F64:
      return internal::ToBits(kInfinity);
    default:
      return 0;
  }
}

// Neighbouring floats of one sign have neighbouring bits.
bool AreClose(uint64_t a, uint64_t b, uint64_t sign, uint64_t infinity) {
  const auto [less, more] = std::minmax({a & ~sign, b & ~sign});
  if (more >= infinity) return a == b && more == infinity;
  return (((a ^ b) & sign) != 0 ? more + less : more - less) <= 1;
}

}  // namespace

Argument::Argument(const Shape& shape, Caller caller)
    : Argument(shape, Blame(caller, [&] { return Wrap(shape, AllocateZeros(shape.bytes())); })) {}

Argument::Argument(const Shape& shape, void* data, Caller caller)
    : Argument(shape, Blame(caller, [&] { return Wrap(shape, {std::shared_ptr<void>(), data}); })) {
}

Argument::Argument(Tensor tensor, Caller caller)
    : shape_(tensor.dtype(), {tensor.shape().extents().begin(), tensor.shape().extents().end()},
             caller),
      tensor_(std::move(tensor)) {}

Argument Argument::Generate(const Shape& shape, uint64_t seed, Caller caller) {
  const Argument argument(shape, caller);
  const Tensor dense = shape.is_standard() ? argument.tensor_ : AllocateDense(shape);
  const size_t size = DTypeSize(shape.type());
  std::mt19937_64 random(seed);
  for (size_t i = 0; i < dense.size(); ++i) {
    const uint64_t bits = GeneratedBits(shape.type(), static_cast<int>(random() % 32));
    std::memcpy(static_cast<std::byte*>(dense.data()) + (i * size), &bits, size);
  }
  if (!shape.is_standard()) Unpack(shape, dense.data(), argument.data());
  return argument;
}

Tensor Argument::ToTensor() const {
  if (shape_.is_standard()) return tensor_;
  Tensor dense = AllocateDense(shape_);
  Pack(shape_, data(), dense.data());
  return dense;
}

bool Argument::operator==(const Argument& other) const {
  if (shape_ != other.shape_) return false;
  const Tensor mine = ToTensor();
  const Tensor theirs = other.ToTensor();
  const uint64_t infinity = InfinityBits(shape_.type());
  if (infinity == 0) return mine == theirs;
  const size_t size = DTypeSize(shape_.type());
  const auto bits_at = [&](const Tensor& tensor, size_t index) {
    uint64_t bits = 0;
    std::memcpy(&bits, static_cast<const std::byte*>(tensor.data()) + (index * size), size);
    return bits;
  };
  const uint64_t sign = uint64_t{1} << ((8 * size) - 1);
  for (size_t i = 0; i < mine.size(); ++i) {
    if (!AreClose(bits_at(mine, i), bits_at(theirs, i), sign, infinity)) return false;
  }
  return true;
}

std::ostream& operator<<(std::ostream& out, const Argument& argument) {
  return out << argument.shape() << ": " << argument.ToTensor();
}

}  // namespace weft::graph
