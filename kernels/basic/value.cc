// Kernels that make, pass on and print values.
#include <concepts>
#include <string>
#include <string_view>

#include "weft/float16.h"
#include "weft/kernels/basic/families.h"
#include "weft/kernels/print.h"

namespace weft {

// The one device, which has no state.
struct HostDevice {};

}  // namespace weft

WEFT_DECLARE_TYPE(weft::HostDevice, "!tfrt.device");

namespace weft {
namespace {

Chain NewChain() { return {}; }

Chain MergeChains(AnyOperands /*awaited*/) { return {}; }

AsyncValue AliasValue(Chain /*after*/, AsyncValue value) { return value; }

Result<HostDevice> GetDevice(StringAttribute name) {
  if (*name == "CPU:0") return HostDevice();
  return Status(StatusCode::kInternal, "cannot find device " + std::string(*name));
}

struct Constant {
  template <typename T>
  static T Run(Attribute<T> value) {
    return *value;
  }
};

struct ComplexConstant {
  template <typename T>
  static T Run(Attribute<typename T::value_type> imaginary,
               Attribute<typename T::value_type> real) {
    return {*real, *imaginary};
  }
};

struct Print {
  template <typename T>
  static Chain Run(T value) {
    const std::string_view type = DTypeSuffix(kDTypeOf<T>);
    if constexpr (std::integral<T>) {
      const std::string_view width = type.substr(type.find('i') + 1);
      PrintLine({type.starts_with('u') ? "uint" : "int", width, " = ", std::to_string(value)});
    } else if constexpr (Float16<T>) {
      PrintLine({type, " = ", std::to_string(value.bits)});
    } else if constexpr (kIsComplex<T>) {
      PrintLine({type, " = ", FormatFixed(value.real()), "+", FormatFixed(value.imag()), "i"});
    } else {
      PrintLine({type, " = ", FormatFixed(value)});
    }
    return {};
  }
};

}  // namespace

void AddValueKernels(KernelAdder& kernels) {
  kernels.Add({
      {"tfrt.new.chain", kKernel<&NewChain>, WEFT_TRAIT_PURE},
      {"tfrt.merge.chains", kKernel<&MergeChains>, WEFT_TRAIT_PURE},
      {"tfrt.alias.value", kKernel<&AliasValue>, WEFT_TRAIT_PURE},
      {"tfrt.get_device", kKernel<&GetDevice>},
  });
  kernels.AddPure<Constant>("tfrt.constant", kBool + kReals);
  kernels.AddPure<ComplexConstant>("tfrt.constant", kComplexes);
  kernels.AddForTypes<Print>("tfrt.print", kScalars, /*traits=*/0);
}

}  // namespace weft
