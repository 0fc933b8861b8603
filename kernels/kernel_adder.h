// Registers one definition of a kernel for many element types.
#ifndef WEFT_KERNELS_KERNEL_ADDER_H_
#define WEFT_KERNELS_KERNEL_ADDER_H_

#include <complex>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "weft/kernel.h"

namespace weft {

template <typename... Ts>
struct TypeList {
  template <typename... Us>
  constexpr TypeList<Ts..., Us...> operator+(TypeList<Us...> /*more*/) const {
    return {};
  }
};

inline constexpr TypeList<bool> kBool;
inline constexpr TypeList<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>
    kIntegers;
inline constexpr TypeList<Half, BFloat16, float, double> kFloats;
inline constexpr TypeList<std::complex<float>, std::complex<double>> kComplexes;
inline constexpr auto kReals = kIntegers + kFloats;
inline constexpr auto kNumbers = kReals + kComplexes;
inline constexpr auto kScalars = kBool + kNumbers;

template <typename T>
inline constexpr bool kIsComplex = false;
template <typename T>
inline constexpr bool kIsComplex<std::complex<T>> = true;

// How kernel names spell `dtype`: "i32", "complex64".
std::string_view DTypeSuffix(DType dtype);

// Adds kernels to a registry up to the first error, which it keeps.
class KernelAdder {
 public:
  explicit KernelAdder(KernelRegistry registry) : registry_(registry) {}

  const Status& status() const { return status_; }

  void Add(std::initializer_list<NamedKernel> kernels);
  // The kernel's name is `name_parts` joined.
  void Add(std::initializer_list<std::string_view> name_parts, Kernel kernel, uint32_t traits);

  // Adds `Op::Run<T>` as "name.T" for each of Ts.
  template <typename Op, typename... Ts>
  void AddForTypes(std::string_view name, TypeList<Ts...> /*types*/, uint32_t traits) {
    (AddForType(name, kDTypeOf<Ts>, kKernel<&Op::template Run<Ts>>, traits), ...);
  }
  template <typename Op, typename Types>
  void AddPure(std::string_view name, Types types) {
    AddForTypes<Op>(name, types, WEFT_TRAIT_PURE);
  }

 private:
  void AddForType(std::string_view name, DType dtype, Kernel kernel, uint32_t traits);

  KernelRegistry registry_;
  Status status_;
};

}  // namespace weft

#endif  // WEFT_KERNELS_KERNEL_ADDER_H_
