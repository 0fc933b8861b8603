#include "weft/kernel_runner/device_values.h"

#include <algorithm>
#include <optional>

#include "weft/gpu.h"
#include "weft/kernel_runner/one_op_program.h"

namespace weft {
namespace {

using gpu::DeviceTensor;
using gpu::Module;

std::optional<int> FirstDevice(std::span<const AsyncValue> values) {
  for (const AsyncValue& value : values) {
    if (value.Holds<DeviceTensor>()) return value.Get<DeviceTensor>().device();
    if (value.Holds<Module>()) return value.Get<Module>().device();
  }
  return std::nullopt;
}

}  // namespace

Result<std::vector<AsyncValue>> UploadArguments(const WeftKernel& kernel,
                                                std::vector<AsyncValue> arguments) {
  const int device = FirstDevice(arguments).value_or(0);
  bool follows_module = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const WeftType* wanted = OperandType(kernel, i);
    follows_module = follows_module || SameType(wanted, TypeOf<Module>());
    if (!arguments[i].Holds<Tensor>() ||
        !(wanted != nullptr ? SameType(wanted, TypeOf<DeviceTensor>()) : follows_module))
      continue;
    WEFT_ASSIGN_OR_RETURN(DeviceTensor uploaded, gpu::Upload(arguments[i].Get<Tensor>(), device));
    arguments[i] = MakeValue<DeviceTensor>(std::move(uploaded));
  }
  return arguments;
}

bool AnyIsOnDevice(std::span<const AsyncValue> values) { return FirstDevice(values).has_value(); }

// A run's end is noticed less promptly than a tensor's, so it is only the last resort.
Status WaitForDevice(const HostContext& host, const RequestContext& request,
                     std::span<const AsyncValue> results) {
  if (std::ranges::none_of(results, &AsyncValue::Holds<DeviceTensor>))
    host.Await(request.Finished());
  for (const AsyncValue& result : results) {
    if (result.Holds<DeviceTensor>()) WEFT_RETURN_IF_ERROR(gpu::Wait(result.Get<DeviceTensor>()));
  }
  return {};
}

}  // namespace weft
