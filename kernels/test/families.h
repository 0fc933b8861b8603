// The families of test kernels, each defined in the file of its name.
#ifndef WEFT_KERNELS_TEST_FAMILIES_H_
#define WEFT_KERNELS_TEST_FAMILIES_H_

#include <type_traits>

#include "weft/kernels/kernel_adder.h"

namespace weft::test_kernels {

void AddAsyncKernels(KernelAdder& kernels);
void AddBenchmarkKernels(KernelAdder& kernels);
void AddContextKernels(KernelAdder& kernels);
void AddErrorKernels(KernelAdder& kernels);
void AddValueKernels(KernelAdder& kernels);

template <typename T>
T WrappingAdd(T a, T b) {
  using Unsigned = std::make_unsigned_t<T>;
  return static_cast<T>(static_cast<Unsigned>(a) + static_cast<Unsigned>(b));
}

}  // namespace weft::test_kernels

#endif  // WEFT_KERNELS_TEST_FAMILIES_H_
