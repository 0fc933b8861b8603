// Everything needed to write and register a kernel.
//
// A kernel is a plain function. Its parameters, in any order, may be:
//   T, const T&, T&            an operand; T& changes an object that other ops share
//   AsyncValueRef<T>           an operand's handle, to keep or pass on without copying the object
//   AsyncValue                 the same for an operand of any type
//   Variadic<T>, AnyOperands   the remaining operands                    (kernel_parameters.h)
//   Output<T>, VariadicResults, Scratch                                  (kernel_parameters.h)
//   Attribute<T>, ArrayAttribute<T>, StringAttribute, DenseAttribute ... (attributes.h)
//   ExecutionContext, FunctionAttribute                                  (execution_context.h)
//   gpu::Stream                                                          (gpu.h)
// It may return:
//   void, Status               no result
//   T, Result<T>               a result, or a failure
//   AsyncValueRef<T>, AsyncValue   a result that may finish later
//   std::tuple or std::pair of the last two lines: results that fail or finish separately
//   Result<std::tuple<...>>    results that fail together
// An exception that escapes it is its failure.
#ifndef WEFT_KERNEL_H_
#define WEFT_KERNEL_H_

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// IWYU pragma: begin_exports
#include "weft/abi.h"
#include "weft/async_value.h"
#include "weft/attributes.h"
#include "weft/execution_context.h"
#include "weft/kernel_parameters.h"
#include "weft/status.h"
#include "weft/types.h"
// IWYU pragma: end_exports
#include "weft/internal/boundary.h"
#include "weft/internal/kernel_thunk.h"

namespace weft {

struct KernelOptions {
  // WEFT_TRAIT_* flags.
  uint32_t traits = 0;
  // One name for each parameter that reads one attribute, in order; FunctionAttribute,
  // RemainingAttributes and Prepared take none. Without names, attributes bind by position.
  std::vector<std::string> attribute_names = {};
  decltype(WeftKernel::infer_shapes) infer_shapes = nullptr;
};

// A function with the descriptor deduced from it. It is trivial to copy.
struct Kernel {
  const WeftKernel* signature;
  WeftKernelFn run;
};

WEFT_INTERNAL_BEGIN_HIDDEN
// `kFunction` is a function's address, or a lambda that captures nothing.
template <auto kFunction>
[[gnu::visibility("hidden")]] inline constexpr Kernel kKernel = {
    &internal::Thunk<kFunction>::S::kDescriptor, &internal::Thunk<kFunction>::Run};
WEFT_INTERNAL_END_HIDDEN

// A row of a table of kernels: {"demo.add", kKernel<&Add>, WEFT_TRAIT_PURE}.
struct NamedKernel {
  std::string_view name;
  Kernel kernel;
  uint32_t traits = 0;
};

// Adds kernels to a host context, under the names that programs use. There is no global registry.
//
// Thread safety: any thread may add kernels, also while programs load or run. A program sees the
// kernels that were added before it was loaded.
class KernelRegistry {
 public:
  explicit KernelRegistry(WeftRegistry* registry) : registry_(registry) {}

  // If the name is taken, returns ALREADY_EXISTS and leaves the registry as it was.
  template <auto kFunction>
  Status Add(std::string_view name, const KernelOptions& options = {}) const {
    return Add(name, kKernel<kFunction>, options);
  }

  // Adds the rows in order, up to the first error.
  Status Add(std::span<const NamedKernel> kernels) const {
    for (const NamedKernel& row : kernels) {
      WEFT_RETURN_IF_ERROR(Add(row.name, row.kernel, {.traits = row.traits}));
    }
    return {};
  }
  Status Add(std::initializer_list<NamedKernel> kernels) const {
    return Add(std::span(kernels.begin(), kernels.size()));
  }

  [[gnu::noinline]] Status Add(std::string_view name, Kernel kernel,
                               const KernelOptions& options = {}) const {
    const std::string terminated_name(name);
    WeftKernel descriptor = *kernel.signature;
    descriptor.name = terminated_name.c_str();
    descriptor.run = kernel.run;
    descriptor.traits |= options.traits;
    descriptor.infer_shapes = options.infer_shapes;
    if (options.attribute_names.empty()) return Add(descriptor);

    std::vector<WeftAttributeSpec> specs(descriptor.attribute_count);
    std::vector<const WeftAttributeSpec*> addresses;
    size_t named = 0;
    for (size_t i = 0; i < specs.size(); ++i) {
      specs[i] = *descriptor.attributes[i];
      addresses.push_back(&specs[i]);
      const bool takes_name =
          specs[i].kind != WEFT_ATTRIBUTE_FUNCTION && specs[i].kind <= WEFT_ATTRIBUTE_ANY;
      if (takes_name && named++ < options.attribute_names.size()) {
        specs[i].name = options.attribute_names[named - 1].c_str();
      }
    }
    if (named != options.attribute_names.size()) {
      return {StatusCode::kInvalidArgument, "kernel '" + terminated_name + "' reads " +
                                                std::to_string(named) + " attributes, but " +
                                                std::to_string(options.attribute_names.size()) +
                                                " are named"};
    }
    descriptor.attributes = addresses.data();
    return Add(descriptor);
  }

  // Adds a kernel described by hand.
  Status Add(const WeftKernel& descriptor) const {
    return Status::Adopt(internal::api->add_kernel(registry_, &descriptor));
  }

  WeftRegistry* handle() const { return registry_; }

 private:
  WeftRegistry* registry_;
};

}  // namespace weft

#endif  // WEFT_KERNEL_H_
