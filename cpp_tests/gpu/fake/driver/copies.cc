// The calls that copy and fill memory.
#include <algorithm>
#include <cstring>

#include "weft/cpp_tests/gpu/fake/driver/allocation.h"
#include "weft/cpp_tests/gpu/fake/driver/capture.h"
#include "weft/cpp_tests/gpu/fake/driver/pinned_watch.h"

namespace weft::fake_cuda {
namespace {

// One end of a copy.
struct Bytes {
  std::byte* start;
  size_t size;
  std::shared_ptr<Allocation> allocation;  // Null for pageable memory.

  bool Access(const Op& op, Touch touch) const {
    return !allocation || allocation->Access(op, touch, start, size);
  }
  void Watch(const Op& op) const {
    if (allocation && allocation->pinned()) StartWatch(op, allocation, start, size);
  }
};

Bytes Locate(const void* start, size_t size) {
  Bytes bytes = {static_cast<std::byte*>(const_cast<void*>(start)), size};
  if (size == 0) return bytes;
  Require(start != nullptr);
  bytes.allocation = Allocation::At(start);
  if (!bytes.allocation) return bytes;
  const std::string name = bytes.allocation->Name();
  if (!bytes.allocation->Contains(start, size)) {
    Violate(CUDA_ERROR_INVALID_VALUE,
            "out of bounds: " + std::to_string(size) + " bytes from byte " +
                std::to_string(bytes.start - bytes.allocation->data()) + " of " + name);
  }
  if (bytes.allocation->released())
    Violate(CUDA_ERROR_INVALID_VALUE, "it uses " + name + " after its free");
  return bytes;
}

Bytes OnHost(const void* start, size_t size) {
  Bytes bytes = Locate(start, size);
  if (bytes.allocation && !bytes.allocation->pinned())
    Violate(CUDA_ERROR_INVALID_VALUE, "the host address is in " + bytes.allocation->Name());
  return bytes;
}

// With `context`, the memory must be that device's.
Bytes OnDevice(CUdeviceptr address, size_t size, const Context* context = nullptr) {
  Bytes bytes = Locate(reinterpret_cast<void*>(address), size);
  if (size == 0) return bytes;
  if (!bytes.allocation)
    Violate(CUDA_ERROR_INVALID_VALUE, "out of bounds: the device address is in no allocation");
  if (context != nullptr && !bytes.allocation->ReachableFrom(*context)) {
    Violate(CUDA_ERROR_INVALID_VALUE, "wrong context: expected memory on " + context->Name() +
                                          ", found " + bytes.allocation->Name());
  }
  return bytes;
}

void Copy(const Bytes& to, Bytes from, CUstream handle) {
  CurrentContext();
  const auto stream = Stream::Of(handle);
  if (to.size == 0) return;
  if (to.start < from.start + from.size && from.start < to.start + to.size)
    Violate(CUDA_ERROR_INVALID_VALUE, "the source and the destination overlap");

  // A copy from pageable memory is staged before the call returns, and one to it is waited for.
  const bool captured = stream->position.capture != nullptr;
  std::shared_ptr<std::vector<std::byte>> staged;
  if (!from.allocation && !captured) {
    NoteBlockingCall();
    staged = std::make_shared<std::vector<std::byte>>(from.start, from.start + from.size);
    from.start = staged->data();
  }
  const auto run = [to, from, staged](const Op& op) {
    if (!from.Access(op, Touch::kRead) || !to.Access(op, Touch::kWrite)) return;
    ChangeWatched(to.start, to.size, [&] { std::memcpy(to.start, from.start, to.size); });
  };
  const auto queued = [to, from](const Op& op) {
    from.Watch(op);
    to.Watch(op);
  };
  stream->Submit({CurrentCall(), run, queued});
  if (!to.allocation && !captured) Synchronize(stream->context, stream->Tail());
}

void CopyAndWait(const Bytes& to, const Bytes& from) {
  RequireSafeFromCapture();
  Copy(to, from, CU_STREAM_LEGACY);
  // From pageable memory, the data may not have arrived when the call returns.
  if (from.allocation) Synchronize(CurrentContext(), Stream::Of(CU_STREAM_LEGACY)->Tail());
}

template <typename T>
void Fill(CUdeviceptr address, T value, size_t count, CUstream handle) {
  CurrentContext();
  const auto stream = Stream::Of(handle);
  if (address % sizeof(T) != 0) Violate(CUDA_ERROR_INVALID_VALUE, "the address is misaligned");
  Require(count <= SIZE_MAX / sizeof(T));
  const Bytes to = OnDevice(address, count * sizeof(T), &stream->context);
  if (count == 0) return;
  stream->Submit({CurrentCall(), [=](const Op& op) {
                    if (!to.Access(op, Touch::kWrite)) return;
                    ChangeWatched(to.start, to.size, [&] {
                      std::fill_n(reinterpret_cast<T*>(to.start), count, value);
                    });
                  }});
}

}  // namespace

extern "C" {

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return Api(__func__, [&] { Copy(OnDevice(to, size), OnHost(from, size), stream); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return Api(__func__, [&] { Copy(OnHost(to, size), OnDevice(from, size), stream); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return Api(__func__, [&] { Copy(OnDevice(to, size), OnDevice(from, size), stream); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t size, CUstream handle) {
  return Api(__func__, [&] {
    if (const auto capture = Stream::Of(handle)->position.capture)
      capture->Invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a copy between contexts");
    Copy(OnDevice(to, size, &ContextOf(to_context)), OnDevice(from, size, &ContextOf(from_context)),
         handle);
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return Api(__func__, [&] { CopyAndWait(OnDevice(to, size), OnHost(from, size)); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  return Api(__func__, [&] { CopyAndWait(OnHost(to, size), OnDevice(from, size)); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return Api(__func__, [&] { Fill(to, value, count, stream); });
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  return Api(__func__, [&] { Fill(to, value, count, stream); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return Api(__func__, [&] { Fill(to, value, count, stream); });
}

}  // extern "C"
}  // namespace weft::fake_cuda
