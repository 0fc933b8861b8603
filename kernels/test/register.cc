#include "weft/kernels/test/families.h"
#include "weft/test_kernels.h"

namespace weft {

Status RegisterTestKernels(KernelRegistry registry) {
  KernelAdder kernels(registry);
  test_kernels::AddValueKernels(kernels);
  test_kernels::AddAsyncKernels(kernels);
  test_kernels::AddErrorKernels(kernels);
  test_kernels::AddContextKernels(kernels);
  test_kernels::AddBenchmarkKernels(kernels);
  return kernels.status();
}

}  // namespace weft
