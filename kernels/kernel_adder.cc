#include "weft/kernels/kernel_adder.h"

#include <string>

namespace weft {

std::string_view DTypeSuffix(DType dtype) {
  if (dtype == WEFT_DTYPE_COMPLEX64) return "complex64";
  if (dtype == WEFT_DTYPE_COMPLEX128) return "complex128";
  return DTypeName(dtype);
}

void KernelAdder::Add(std::initializer_list<NamedKernel> kernels) {
  if (status_.ok()) status_ = registry_.Add(kernels);
}

void KernelAdder::Add(std::initializer_list<std::string_view> name_parts, Kernel kernel,
                      uint32_t traits) {
  std::string name;
  for (const std::string_view part : name_parts) name += part;
  Add({{name, kernel, traits}});
}

void KernelAdder::AddForType(std::string_view name, DType dtype, Kernel kernel, uint32_t traits) {
  Add({name, ".", DTypeSuffix(dtype)}, kernel, traits);
}

}  // namespace weft
