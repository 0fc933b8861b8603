#include "weft/cpp_tests/gpu/fake/driver/context.h"

#include <algorithm>
#include <cstdio>

#include "weft/cpp_tests/gpu/fake/driver/scheduler.h"
#include "weft/cpp_tests/gpu/fake/kernels/kernel_abi.h"

namespace weft::fake_cuda {
namespace {

struct Devices {
  Devices() {
    contexts.resize(std::min<uint64_t>(Setting("WEFT_FAKE_CUDA_DEVICES", 2), kMaxDevices));
    for (int device = 0; Context& context : contexts) {
      context.device = device++;
      context.memory_size = Setting("WEFT_FAKE_CUDA_MEMORY", size_t{2} << 30);
    }
  }
  std::vector<Context> contexts;
};

// It has no destructor, so that it can be used while its thread exits.
struct ContextStack {
  void Push(Context& context) {
    if (depth == entries.size())
      Violate(CUDA_ERROR_INVALID_VALUE, "contexts are pushed and never popped");
    entries[depth++] = &context;
  }
  Context* top() const { return depth == 0 ? nullptr : entries[depth - 1]; }

  std::array<Context*, 16> entries = {};
  size_t depth = 0;
};
constinit thread_local ContextStack stack;

Context& RetainedContext(CUcontext handle) {
  for (Context& context : The<Devices>().contexts) {
    if (context.handle() == handle && context.retained > 0) return context;
  }
  Violate(CUDA_ERROR_INVALID_CONTEXT, "the context has been released, or never existed");
}

int AttributeOf(CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return kArchitecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return kArchitecture % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return 4;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
      return kWarpSize;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return kMaxThreadsPerBlock;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      return 2 * kMaxThreadsPerBlock;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
      return kMaxBlock[attribute - CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X];
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
      return kMaxGrid[attribute - CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X];
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
      return kDefaultSharedBytes;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return kMaxSharedBytes;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
      return CU_COMPUTEMODE_DEFAULT;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
      return 1;
    default:
      Violate(CUDA_ERROR_NOT_SUPPORTED, "the fake has no attribute " + std::to_string(attribute));
  }
}

}  // namespace

void Context::RequireHealthy() const {
  if (fault == CUDA_SUCCESS) return;
  LearnOfFault(*this);
  throw Refusal{fault};
}

int DeviceCount() { return static_cast<int>(The<Devices>().contexts.size()); }

Context& ContextOf(CUdevice device) {
  Require(device >= 0 && device < DeviceCount(), CUDA_ERROR_INVALID_DEVICE);
  return The<Devices>().contexts[device];
}

Context& ContextOf(CUcontext handle) {
  Context& context = RetainedContext(handle);
  context.RequireHealthy();
  return context;
}

Context& CurrentContext() {
  if (stack.top() == nullptr) Violate(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  return ContextOf(stack.top()->handle());
}

void RequireCurrent(const Context& context, const char* owner) {
  if (const Context& current = CurrentContext(); &current != &context) {
    Violate(CUDA_ERROR_INVALID_CONTEXT, std::string("wrong context: the ") + owner + " is on " +
                                            context.Name() + ", but the current context is on " +
                                            current.Name());
  }
}

extern "C" {

CUresult cuInit(unsigned flags) {
  const auto body = [&] {
    Require(flags == 0);
    Require(DeviceCount() > 0, CUDA_ERROR_NO_DEVICE);
    if (!std::exchange(The<Calls>().initialized, true)) StartDeviceThread();
  };
  return Api(__func__, body, Needs::kNothing);
}

CUresult cuDriverGetVersion(int* version) {
  const auto body = [&] { Out(version) = Setting("WEFT_FAKE_CUDA_VERSION", CUDA_VERSION); };
  return Api(__func__, body, Needs::kNothing);
}

CUresult cuDeviceGetCount(int* count) {
  return Api(__func__, [&] { Out(count) = DeviceCount(); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return Api(__func__, [&] { Out(device) = ContextOf(ordinal).device; });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return Api(__func__, [&] {
    Require(size > 0);
    std::snprintf(&Out(name), size, "Fake GPU %d", ContextOf(device).device);
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return Api(__func__, [&] { Out(bytes) = ContextOf(device).memory_size; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return Api(__func__, [&] {
    ContextOf(device);
    Out(value) = AttributeOf(attribute);
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return Api(__func__, [&] {
    Out(handle) = ContextOf(device).handle();
    ++ContextOf(device).retained;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return Api(__func__, [&] { --RetainedContext(ContextOf(device).handle()).retained; });
}

CUresult cuCtxGetCurrent(CUcontext* handle) {
  return Api(__func__, [&] { Out(handle) = stack.top() ? stack.top()->handle() : nullptr; });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return Api(__func__, [&] { Out(device) = CurrentContext().device; });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return Api(__func__, [&] {
    Context* context = handle == nullptr ? nullptr : &RetainedContext(handle);
    if (stack.depth > 0) --stack.depth;
    if (context != nullptr) stack.Push(*context);
  });
}

CUresult cuCtxPushCurrent(CUcontext handle) {
  return Api(__func__, [&] { stack.Push(RetainedContext(handle)); });
}

CUresult cuCtxPopCurrent(CUcontext* handle) {
  return Api(__func__, [&] {
    if (stack.depth == 0) Violate(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    if (handle != nullptr) *handle = stack.top()->handle();
    --stack.depth;
  });
}

}  // extern "C"
}  // namespace weft::fake_cuda
