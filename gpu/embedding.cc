// The functions of weft/gpu.h that an embedder calls outside any run.
#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "weft/gpu.h"
#include "weft/gpu/completion.h"
#include "weft/gpu/pinned_pool.h"
#include "weft/gpu/transfer.h"
#include "weft/gpu/work.h"

namespace weft::gpu {
namespace {

using internal::Caught;

// Queues `read(work)` after the tensor's writer, and waits for it. In the embedder's memory it also
// follows the readers, as a write would.
Status ReadAndWait(const DeviceTensor& tensor, auto read) {
  const Point end = [&] {
    Buffer& buffer = Buffer::Of(tensor);
    const std::array access = {
        Access{&buffer, buffer.kind == Buffer::Kind::kOwn ? Access::kRead : Access::kWrite, false}};
    const Work work(Device::Get(tensor.device()), nullptr, access);
    read(work);
    return work.here();
  }();
  return WaitUntilPassed(end);
}

// A stream that waited for an event of the embedder's capture would join that capture.
void CheckNotCapturing(Context& context, CUstream stream) {
  const CurrentContext current(context);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  context.Check(driver.cuStreamIsCapturing(stream, &status), "cuStreamIsCapturing");
  if (status == CU_STREAM_CAPTURE_STATUS_NONE) return;
  throw StatusError({StatusCode::kFailedPrecondition,
                     "the stream is being captured, and weft's work cannot join its CUDA graph"});
}

std::shared_ptr<Event> RecordOn(Context& context, CUstream stream) {
  auto event = std::make_shared<Event>(context);
  event->Record(stream);
  return event;
}

// Ends with the embedder's last pointer to the memory.
struct Loan {
  ~Loan() {
    try {
      CheckNotCapturing(event->context(), stream);
      event->Record(stream);
      const OrderLock lock(order_lock);
      buffer->AddForeignUse(event);
    } catch (const std::exception&) {
      // Nothing says when the embedder's work ends, so the memory must never be used again. After
      // a fault nothing can use it.
      if (!event->context().has_faulted()) buffer.Release();
    }
  }

  BufferRef buffer;
  CUstream stream;
  std::shared_ptr<Event> event;
};

}  // namespace

Result<DeviceTensor> Upload(const Tensor& tensor, int device) {
  return Caught([&]() -> Result<DeviceTensor> {
    const size_t size = UploadSize(tensor);
    BufferRef buffer;
    const Point end = [&] {
      Work work(Device::Get(device), nullptr);
      buffer = work.Allocate(size);
      const OutsideCapture outside;
      if (size != 0) {
        work.Check(driver.cuMemcpyHtoDAsync(buffer->address, tensor.data(), size, work.stream),
                   "cuMemcpyHtoDAsync");
      }
      return work.here();
    }();
    WEFT_RETURN_IF_ERROR(WaitUntilPassed(end));
    return DeviceTensor(std::move(buffer), tensor.dtype(), tensor.shape());
  });
}

Result<Tensor> Download(const DeviceTensor& tensor) {
  return Caught([&]() -> Result<Tensor> {
    // A copy to ordinary memory would hold its stream's turn for as long as the writer takes.
    WEFT_RETURN_IF_ERROR(Wait(tensor));
    const size_t size = tensor.byte_size();
    static constexpr std::align_val_t kAlignment{Tensor::kAlignment};
    std::shared_ptr<void> memory(operator new(size, kAlignment),
                                 [](void* block) { operator delete(block, kAlignment); });
    WEFT_RETURN_IF_ERROR(ReadAndWait(tensor, [&](const Work& work) {
      if (size == 0) return;
      const OutsideCapture outside;
      work.Check(
          driver.cuMemcpyDtoHAsync(memory.get(), Buffer::Of(tensor).address, size, work.stream),
          "cuMemcpyDtoHAsync");
    }));
    return Tensor::Wrap(tensor.dtype(), tensor.shape(), std::move(memory));
  });
}

Status Wait(const DeviceTensor& tensor) {
  return Caught([&] { return ReadAndWait(tensor, [](const Work& /*work*/) {}); });
}

Result<Tensor> AllocatePinned(DType dtype, const Shape& shape) {
  return Caught([&]() -> Result<Tensor> { return NewPinnedTensor(Device::Any(), dtype, shape); });
}

Result<DeviceTensor> Borrow(ForeignMemory memory) {
  return Caught([&]() -> Result<DeviceTensor> {
    const size_t size = DeviceTensor::ByteSize(memory.dtype, memory.shape);
    LoadDriver();
    const PointerFacts facts = DescribePointer(memory.data);
    if (size == 0)
      return DeviceTensor(Device::Get(facts.device).Blank(0), memory.dtype, memory.shape);
    const auto address = reinterpret_cast<CUdeviceptr>(memory.data);
    const auto refuse = [](const std::string& why) {
      return Status(StatusCode::kInvalidArgument, "cannot borrow the memory: " + why);
    };
    if (facts.type != CU_MEMORYTYPE_DEVICE) return refuse("CUDA does not know it as a GPU's");
    if (address % DTypeSize(memory.dtype) != 0)
      return refuse(absl::StrCat("it is not aligned for ", DTypeName(memory.dtype)));
    if (facts.bytes_from_here < size) {
      return refuse(absl::StrCat("the tensor needs ", size,
                                 " bytes, but the allocation ends after ", facts.bytes_from_here));
    }
    Device& device = Device::Get(facts.device);
    CheckNotCapturing(device.context, memory.stream);
    BufferRef buffer = BufferRef::Adopt(
        new Buffer(memory.writable ? Buffer::Kind::kForeignWritable : Buffer::Kind::kForeign,
                   facts.device, [](WeftGpuObject* self) { delete static_cast<Buffer*>(self); }));
    buffer->address = address;
    buffer->foreign_owner = std::move(memory.owner);
    buffer->foreign_uses.push_back(RecordOn(device.context, memory.stream));
    return DeviceTensor(std::move(buffer), memory.dtype, memory.shape);
  });
}

Result<std::shared_ptr<const void>> Lend(const DeviceTensor& tensor, CUstream_st* stream) {
  return Caught([&]() -> Result<std::shared_ptr<const void>> {
    Buffer& buffer = Buffer::Of(tensor);
    buffer.CheckWritten();
    Context& context = Device::Get(buffer.device).context;
    context.CheckHealthy();
    if (!buffer.has_memory()) return std::shared_ptr<const void>();
    CheckNotCapturing(context, stream);
    const CurrentContext current(context);
    std::vector<std::shared_ptr<Event>> before;
    {
      OrderLock lock(order_lock);
      const bool is_foreign = buffer.kind != Buffer::Kind::kOwn;
      buffer.Settle(nullptr, is_foreign, lock);
      const auto add = [&](Point use) {
        if (use.queue != nullptr) before.push_back(use.queue->MarkFor(use.ticket).event);
      };
      if (is_foreign) {
        before = buffer.foreign_uses;
        std::ranges::for_each(buffer.reads, add);
      }
      add(buffer.written);
    }
    for (const std::shared_ptr<Event>& event : before) {
      context.Check(driver.cuStreamWaitEvent(stream, event->handle(), CU_EVENT_WAIT_DEFAULT),
                    "cuStreamWaitEvent");
    }
    return std::shared_ptr<const void>(
        std::make_shared<Loan>(BufferRef::Share(&buffer), stream, RecordOn(context, stream)),
        internal::SlotToAddress<const void>(buffer.address));
  });
}

Result<DeviceUsage> GetUsage(int device) {
  return Caught([&]() -> Result<DeviceUsage> {
    const Device& gpu = Device::Get(device);
    DeviceUsage usage = gpu.memory.Usage();
    usage.graphs_captured = gpu.graphs_captured;
    usage.graphs_replayed = gpu.graphs_replayed;
    return usage;
  });
}

Status SetMemoryLimit(size_t bytes, int device) {
  return Caught([&] {
    Device::Get(device).memory.SetLimit(bytes);
    return Status();
  });
}

Status TrimMemory() {
  return Caught([] {
    for (int number = 0; number < Device::kMaxDevices; ++number) {
      if (Device* device = Device::Find(number)) device->memory.Trim();
    }
    TrimPinnedPool();
    ReleaseNow();
    return Status();
  });
}

}  // namespace weft::gpu
