// The tfrt_dht.* and tfrt_sht.* kernels.
#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "weft/kernels/cpu/families.h"
#include "weft/kernels/print.h"
#include "weft/tensor.h"
#include "weft/tensor/text.h"

namespace weft {
namespace {

Result<Tensor> Allocate(const ExecutionContext& context, DType dtype, const Shape& shape) {
  Result<Tensor> tensor = Tensor::Allocate(context, dtype, shape);
  return tensor.ok() ? std::move(tensor) : Status(StatusCode::kInternal, "Cannot allocate tensor");
}

// Whatever the op's name says, the elements are zeroed: no program may read another's memory.
[[gnu::noinline]] Status CreateZeroed(DType dtype, size_t rank, std::span<const int64_t> extents,
                                      const ExecutionContext& context, Tensor& tensor) {
  const Shape shape(extents);
  WEFT_RETURN_IF_ERROR(CheckRank(shape, rank));
  WEFT_ASSIGN_OR_RETURN(tensor, Allocate(context, dtype, shape));
  if (tensor.size() != 0) std::memset(tensor.data(), 0, tensor.byte_size());
  return {};
}

template <DType kDType, size_t kRank>
Status Create(Output<Tensor> tensor, ArrayAttribute<int64_t> extents, ExecutionContext context) {
  return CreateZeroed(kDType, kRank, extents, context, *tensor);
}

Result<Tensor> CreateStrings(ArrayAttribute<int64_t> extents, AnyAttribute values,
                             ExecutionContext context) {
  const Shape shape(extents);
  const Result<int64_t> count = shape.ElementCount();
  if (!count.ok() || std::cmp_not_equal(*count, values.size())) {
    return Status(StatusCode::kInternal, "Shape mismatch");
  }
  WEFT_ASSIGN_OR_RETURN(Tensor tensor, Allocate(context, WEFT_DTYPE_STRING, shape));
  const std::span<std::string> strings = tensor.Elements<std::string>();
  for (size_t i = 0; i < strings.size(); ++i) strings[i] = values[i].AsString();
  return tensor;
}

// An attribute spells a complex number as two scalars: its real part, then its imaginary part.
template <typename T>
struct Spelling {
  using Scalar = T;
};
template <typename T>
struct Spelling<std::complex<T>> {
  using Scalar = T;
};

[[gnu::noinline]] Status CheckValueCount(size_t given, size_t expected) {
  if (given == expected) return {};
  return {StatusCode::kInternal,
          "Incorrect number of values for the tensor: " + std::to_string(given) +
              ", but expected " + std::to_string(expected)};
}

template <typename T>
Chain Fill(const Tensor& tensor, Attribute<T> value) {
  std::ranges::fill(tensor.Elements<T>(), *value);
  return {};
}

template <typename T>
Result<Chain> FillComplex(const Tensor& tensor, ArrayAttribute<typename T::value_type> parts) {
  WEFT_RETURN_IF_ERROR(CheckValueCount(parts.size(), 2));
  std::ranges::fill(tensor.Elements<T>(), T(parts[0], parts[1]));
  return Chain();
}

template <typename T>
Result<Chain> SetValues(const Tensor& tensor, ArrayAttribute<typename Spelling<T>::Scalar> values) {
  using Scalar = typename Spelling<T>::Scalar;
  const std::span<T> elements = tensor.Elements<T>();
  WEFT_RETURN_IF_ERROR(CheckValueCount(values.size(), elements.size_bytes() / sizeof(Scalar)));
  std::ranges::copy(values, reinterpret_cast<Scalar*>(elements.data()));
  return Chain();
}

std::pair<bool, Chain> Equal(const Tensor& a, const Tensor& b) { return {a == b, {}}; }

Shape GetShape(const Tensor& tensor) { return tensor.shape(); }

Chain Print(const Tensor& tensor) {
  std::string heading = "StringHostTensor";
  size_t longest_unmarked = 2 * kShownElements;  // As TFRT prints it.
  if (tensor.dtype() != WEFT_DTYPE_STRING) {
    std::string dtype(DTypeSuffix(tensor.dtype()));
    if (dtype.starts_with("ui")) dtype.erase(1, 1);
    heading = "DenseHostTensor dtype = " + dtype + ",";
    longest_unmarked = kShownElements;
  }
  PrintLine({heading, " shape = ", tensor.shape().ToString(), ", values = [",
             FormatFirstElements(tensor), tensor.size() > longest_unmarked ? ", ... ]" : "]"});
  return {};
}

constexpr size_t kRanks = 5;

// The kernels that differ from one element type to another.
struct TypedKernels {
  DType dtype;
  std::array<Kernel, kRanks> create;
  Kernel fill;
  Kernel set_values;
};

template <typename T, size_t... kRank>
constexpr TypedKernels KernelsFor(std::index_sequence<kRank...> /*ranks*/) {
  TypedKernels typed = {.dtype = kDTypeOf<T>,
                        .create = {kKernel<&Create<kDTypeOf<T>, kRank>>...},
                        .set_values = kKernel<&SetValues<T>>};
  if constexpr (kIsComplex<T>) {
    typed.fill = kKernel<&FillComplex<T>>;
  } else {
    typed.fill = kKernel<&Fill<T>>;
  }
  return typed;
}

template <typename... Ts>
constexpr auto KernelsFor(TypeList<Ts...> /*types*/) {
  return std::array{KernelsFor<Ts>(std::make_index_sequence<kRanks>())...};
}

}  // namespace

void AddHostTensorKernels(KernelAdder& kernels) {
  kernels.Add({
      {"tfrt_sht.create_tensor", kKernel<&CreateStrings>},
      {"tfrt_dht.get_tensor_shape", kKernel<&GetShape>, WEFT_TRAIT_PURE},
      {"tfrt_dht.print_tensor", kKernel<&Print>},
  });
  for (const TypedKernels& typed : KernelsFor(kScalars)) {
    const std::string_view type = typed.dtype == WEFT_DTYPE_I1 ? "bool" : DTypeSuffix(typed.dtype);
    for (size_t rank = 0; rank < kRanks; ++rank) {
      kernels.Add({"tfrt_dht.create_uninitialized_tensor.", type, ".", std::to_string(rank)},
                  typed.create[rank], /*traits=*/0);
    }
    kernels.Add({"tfrt_dht.fill_tensor_with_constant.", type}, typed.fill, /*traits=*/0);
    kernels.Add({"tfrt_dht.set_tensor_with_constant_values.", type}, typed.set_values,
                /*traits=*/0);
    kernels.Add({"tfrt_dht.tensor_equal.", type}, kKernel<&Equal>, /*traits=*/0);
  }
}

}  // namespace weft
