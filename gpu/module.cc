#include "weft/gpu/module.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "weft/gpu/completion.h"
#include "weft/gpu/device.h"
#include "weft/host_context/nearest_name.h"

namespace weft::gpu {
namespace {

constexpr size_t kLogBytes = 16 << 10;

void Destroy(WeftGpuObject* object) {
  const std::unique_ptr<LoadedModule> module(static_cast<LoadedModule*>(object));
  if (module->handle == nullptr) return;
  ReleaseWhenIdle(Device::Get(module->device).context, 0,
                  [handle = module->handle] { driver.cuModuleUnload(handle); });
}

CUmodule LoadImage(Device& device, const std::string& image, std::string_view name) {
  std::string log(kLogBytes, '\0');
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, options.size()> values = {log.data(), reinterpret_cast<void*>(kLogBytes)};
  CUmodule handle = nullptr;
  const CUresult result = driver.cuModuleLoadDataEx(&handle, image.c_str(), options.size(),
                                                    options.data(), values.data());
  if (result == CUDA_SUCCESS) return handle;
  const Status error = device.context.Fail(result, "cuModuleLoadDataEx");
  if (device.context.IsItsFault(error)) throw StatusError(error);
  const std::string_view details = absl::StripAsciiWhitespace(log.c_str());
  throw StatusError(
      {error.code(), absl::StrCat("cannot load '", name, "' for sm_", device.info.architecture,
                                  ": ", error.message(), details.empty() ? "" : "\n", details)});
}

// The driver does not give their number, but refuses the index after the last.
std::vector<uint32_t> ParameterSizes(Context& context, CUfunction function) {
  std::vector<uint32_t> sizes;
  while (true) {
    size_t offset = 0;
    size_t size = 0;
    const CUresult result = driver.cuFuncGetParamInfo(function, sizes.size(), &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) return sizes;
    context.Check(result, "cuFuncGetParamInfo");
    sizes.push_back(size);
  }
}

// Without this, a launch may ask for only 48 KiB.
void AllowAllSharedMemory(Context& context, CUfunction function) {
  int most = 0;
  context.Check(driver.cuDeviceGetAttribute(
                    &most, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, context.device()),
                "cuDeviceGetAttribute");
  int fixed = 0;
  context.Check(driver.cuFuncGetAttribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function),
                "cuFuncGetAttribute");
  context.Check(driver.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                          std::max(most - fixed, 0)),
                "cuFuncSetAttribute");
}

// The driver would otherwise load each at its first launch, which may wait for the GPU.
std::vector<DeviceFunction> LoadFunctions(Context& context, CUmodule module) {
  unsigned count = 0;
  context.Check(driver.cuModuleGetFunctionCount(&count, module), "cuModuleGetFunctionCount");
  if (count == 0) return {};
  std::vector<CUfunction> handles(count);
  context.Check(driver.cuModuleEnumerateFunctions(handles.data(), count, module),
                "cuModuleEnumerateFunctions");
  std::vector<DeviceFunction> functions;
  for (CUfunction handle : handles) {
    context.Check(driver.cuFuncLoad(handle), "cuFuncLoad");
    AllowAllSharedMemory(context, handle);
    const char* name = nullptr;
    context.Check(driver.cuFuncGetName(&name, handle), "cuFuncGetName");
    functions.push_back({handle, name, ParameterSizes(context, handle)});
  }
  std::ranges::sort(functions, {}, &DeviceFunction::name);
  return functions;
}

// What to say about a name that none of `functions` has.
std::string Advice(std::string_view name, const std::vector<DeviceFunction>& functions) {
  if (functions.empty()) return "; it has no __global__ function at all";
  const std::string as_mangled = absl::StrCat(name.size(), name);
  std::vector<std::string_view> names;
  for (const DeviceFunction& function : functions) {
    if (function.name.starts_with("_Z") && absl::StrContains(function.name, as_mangled)) {
      return absl::StrCat("; declare it extern \"C\", or use its mangled name '", function.name,
                          "'");
    }
    names.push_back(function.name);
  }
  return SuggestNearest(name, names);
}

}  // namespace

Module LoadedModule::Load(Device& device, const std::string& image, std::string_view name) {
  static constinit std::atomic<uint32_t> count = 0;
  device.context.CheckHealthy();
  ReleaseIfOverdue();
  const CurrentContext current(device.context);
  const OutsideCapture outside;
  const auto module = internal::GpuRef<LoadedModule>::Adopt(new LoadedModule{
      {1, device.context.number(), &kApi, &Destroy}, ++count, std::string(name), nullptr, {}});
  module->handle = LoadImage(device, image, name);
  module->functions = LoadFunctions(device.context, module->handle);
  return Module(module);
}

const DeviceFunction& LoadedModule::Find(std::string_view function_name) const {
  const auto found = std::ranges::lower_bound(functions, function_name, {}, &DeviceFunction::name);
  if (found != functions.end() && found->name == function_name) return *found;
  throw StatusError(
      {StatusCode::kNotFound, absl::StrCat("the module '", name, "' has no kernel '", function_name,
                                           "'", Advice(function_name, functions))});
}

}  // namespace weft::gpu
