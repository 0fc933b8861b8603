// The calls that allocate, free and describe memory.
#include <cstring>

#include "weft/cpp_tests/gpu/fake/driver/allocation.h"
#include "weft/cpp_tests/gpu/fake/driver/capture.h"

namespace weft::fake_cuda {
namespace {

using Kind = Allocation::Kind;

// A pool keeps nothing: memory is the device's again as soon as its free is queued.
struct Pool {
  using Handle = CUmemoryPool;
  static constexpr const char* kKind = "memory pool";

  Context& context;
};

std::shared_ptr<Stream> StreamToAllocateOn(CUstream handle) {
  auto stream = Stream::Of(handle);
  if (stream->position.capture) {
    stream->position.capture->Invalidate(CUDA_ERROR_NOT_SUPPORTED,
                                         "the fake has no graphs that own memory");
  }
  RequireSafeFromCapture();
  return stream;
}

void AllocateOn(Stream& stream, Context& context, size_t size, CUdeviceptr& address) {
  address = 0;
  if (size == 0) return;
  const auto allocation = Allocation::Make(Kind::kPooled, context, size);
  stream.Submit({CurrentCall(), [](const Op&) {},
                 [&allocation = *allocation](const Op& op) { allocation.birth = op.epoch; }});
  address = reinterpret_cast<CUdeviceptr>(allocation->data());
}

std::byte* AllocateNow(Kind kind, size_t size) {
  Context& context = CurrentContext();
  RequireSafeFromCapture();
  Require(size > 0);
  return Allocation::Make(kind, context, size)->data();
}

std::shared_ptr<Allocation> Release(const void* address, bool pinned) {
  auto allocation = Allocation::At(address);
  if (!allocation || allocation->data() != address || allocation->pinned() != pinned)
    Violate(CUDA_ERROR_INVALID_VALUE, "no memory of this kind starts at the address");
  if (allocation->released())
    Violate(CUDA_ERROR_INVALID_VALUE, allocation->Name() + " is freed twice");
  allocation->context.RequireHealthy();
  allocation->Release();
  return allocation;
}

// The real driver may first wait for the device, but it does not promise to.
void FreeNow(const void* address, bool pinned) {
  Context& context = CurrentContext();
  RequireSafeFromCapture();
  NoteBlockingCall();
  if (address == nullptr) return;
  constexpr Epoch kOnNoTimeline = {.timeline = SIZE_MAX};
  Release(address, pinned)
      ->Free({.work = std::make_shared<Work>(Work{CurrentCall()}),
              .context = &context,
              .after = HostClock(),
              .epoch = kOnNoTimeline});
}

void Describe(const Allocation* allocation, CUdeviceptr address, CUpointer_attribute attribute,
              void* out) {
  const auto give = [&](auto value) { std::memcpy(out, &value, sizeof(value)); };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      // Memory from a pool belongs to no context.
      return give(allocation && allocation->kind != Kind::kPooled ? allocation->context.handle()
                                                                  : nullptr);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      if (!allocation) return give(0U);
      return give(allocation->pinned() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return give(allocation ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return give(allocation && allocation->pinned() ? address : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return give(false);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return give(allocation ? allocation->context.device : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return give(allocation ? allocation->data() : nullptr);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return give(allocation ? allocation->size : 0);
    default:
      Violate(CUDA_ERROR_NOT_SUPPORTED, "the fake has no attribute " + std::to_string(attribute));
  }
}

}  // namespace

extern "C" {

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return Api(__func__, [&] {
    const Context& context = CurrentContext();
    Out(free) = context.memory_size - std::min(context.memory_used, context.memory_size);
    Out(total) = context.memory_size;
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return Api(__func__, [&] {
    Out(address) = reinterpret_cast<CUdeviceptr>(AllocateNow(Kind::kDevice, size));
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return Api(__func__, [&] { FreeNow(reinterpret_cast<void*>(address), false); });
}

CUresult cuMemHostAlloc(void** address, size_t size, unsigned /*flags*/) {
  return Api(__func__, [&] { Out(address) = AllocateNow(Kind::kPinned, size); });
}

CUresult cuMemAllocHost(void** address, size_t size) {
  return Api(__func__, [&] { Out(address) = AllocateNow(Kind::kPinned, size); });
}

CUresult cuMemFreeHost(void* address) {
  return Api(__func__, [&] { FreeNow(address, true); });
}

CUresult cuMemPoolCreate(CUmemoryPool* handle, const CUmemPoolProps* properties) {
  return Api(__func__, [&] {
    RequireSafeFromCapture();
    Require(handle != nullptr && Out(properties).allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
            properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    *handle = All<Pool>().Add(std::make_shared<Pool>(Pool{ContextOf(properties->location.id)}));
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool handle) {
  return Api(__func__, [&] { All<Pool>().Destroy(handle); });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute /*attribute*/,
                               void* value) {
  return Api(__func__, [&] {
    All<Pool>().Get(handle);
    Require(value != nullptr);
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t /*bytes_to_keep*/) {
  return Api(__func__, [&] {
    RequireSafeFromCapture();
    All<Pool>().Get(handle)->context.RequireHealthy();
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool,
                                 CUstream handle) {
  return Api(__func__, [&] {
    AllocateOn(*StreamToAllocateOn(handle), All<Pool>().Get(pool)->context, size, Out(address));
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream handle) {
  return Api(__func__, [&] {
    const auto stream = StreamToAllocateOn(handle);
    AllocateOn(*stream, stream->context, size, Out(address));
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  return Api(__func__, [&] {
    const auto stream = StreamToAllocateOn(handle);
    if (address == 0) return;
    const auto allocation = Release(reinterpret_cast<void*>(address), false);
    stream->Submit({CurrentCall(), [allocation](const Op& op) { allocation->Free(op); }});
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  return Api(__func__, [&] {
    auto allocation = Allocation::At(reinterpret_cast<void*>(address));
    if (allocation && allocation->released()) allocation = nullptr;
    for (unsigned i = 0; i < count; ++i)
      Describe(allocation.get(), address, attributes[i], values[i]);
  });
}

}  // extern "C"
}  // namespace weft::fake_cuda
