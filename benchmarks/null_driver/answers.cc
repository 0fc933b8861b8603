// The functions that must give something back. There is one GPU, whose work is always done, and
// every module has the kernels of gpu_chain.cu.
#include <array>
#include <atomic>
#include <cstdint>

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

// NOLINTBEGIN(readability-*): the names are CUDA's.
struct CUfunc_st {
  const char* name;
  size_t parameters;  // An int, and then pointers.
};

namespace {

std::array<CUfunc_st, 2> kernels = {{{"add", 2}, {"add_into", 3}}};
thread_local CUcontext current_context = nullptr;

template <typename T, typename Value>
CUresult Give(T* place, Value value) {
  *place = value;
  return CUDA_SUCCESS;
}

// Nothing is at this address, or in the `size` bytes after it.
uintptr_t NewAddress(size_t size) {
  static std::atomic<uintptr_t> next = uintptr_t{1} << 40;
  return next.fetch_add((size | 511) + 1);
}

template <typename Handle>
CUresult GiveNew(Handle* place) {
  return Give(place, reinterpret_cast<Handle>(NewAddress(1)));  // NOLINT(*-int-to-ptr)
}

}  // namespace

CUresult cuDriverGetVersion(int* version) { return Give(version, CUDA_VERSION); }
CUresult cuDeviceGetCount(int* count) { return Give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int number) { return Give(device, number); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return Give(bytes, size_t{64} << 30); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute, CUdevice) { return Give(value, 8); }

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return GiveNew(context); }
CUresult cuCtxGetCurrent(CUcontext* context) { return Give(context, current_context); }
CUresult cuCtxSetCurrent(CUcontext context) { return Give(&current_context, context); }

CUresult cuStreamCreate(CUstream* stream, unsigned) { return GiveNew(stream); }
CUresult cuEventCreate(CUevent* event, unsigned) { return GiveNew(event); }
CUresult cuStreamEndCapture(CUstream, CUgraph* graph) { return GiveNew(graph); }
CUresult cuGraphInstantiate(CUgraphExec* ready, CUgraph, unsigned long long) {
  return GiveNew(ready);
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps*) { return GiveNew(pool); }
CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool, CUstream) {
  return Give(address, NewAddress(size));
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void*, unsigned, CUjit_option*, void**) {
  return GiveNew(module);
}
CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule) { return Give(count, kernels.size()); }
CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned count, CUmodule) {
  for (unsigned i = 0; i < count; ++i) functions[i] = &kernels.at(i);
  return CUDA_SUCCESS;
}
CUresult cuFuncGetName(const char** name, CUfunction kernel) { return Give(name, kernel->name); }
CUresult cuFuncGetParamInfo(CUfunction kernel, size_t index, size_t* offset, size_t* size) {
  if (index >= kernel->parameters) return CUDA_ERROR_INVALID_VALUE;
  *offset = index * sizeof(void*);
  return Give(size, index == 0 ? sizeof(int) : sizeof(void*));
}
// NOLINTEND(readability-*)
