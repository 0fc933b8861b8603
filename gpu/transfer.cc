#include "weft/gpu/transfer.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>

#include "weft/gpu/completion.h"
#include "weft/gpu/pinned_pool.h"
#include "weft/gpu/work.h"

namespace weft::gpu {
namespace {

// Ordinary memory goes through page-locked chunks. Each lane has one, and copies on the host while
// the others' are on the bus. One core copies more slowly than the bus does, so there are several.
constexpr size_t kChunkBytes = size_t{2} << 20;
constexpr size_t kLanes = 12;
// Below this, a second copy on the host costs less than waiting for the first, or than keeping
// page-locked memory in a result.
constexpr size_t kLeastDirectBytes = size_t{256} << 10;

// The op then reports the error, so its run need not.
template <typename T>
void FailOp(Promise<T>& promise, const Status& error, RunWork& run, const Device& device) {
  if (device.context.IsItsFault(error)) run.NoteFailure();
  promise.SetError(error);
}

// One copy, in chunks. It completes its promise when the last has been counted, or when it is
// destroyed after a failure: by then nothing uses the host's tensor.
template <typename Result>
class Transfer : public std::enable_shared_from_this<Transfer<Result>> {
  static constexpr bool kUploads = std::is_same_v<Result, DeviceTensor>;

 public:
  // With `is_direct`, the host's memory is page-locked.
  Transfer(const ExecutionContext& op, Device& device, Tensor host, DeviceTensor on_device,
           bool is_direct, bool is_sole)
      : op_(*op.handle()),
        run_(RunWork::Of(op_)),
        device_(device),
        is_direct_(is_direct),
        is_sole_(is_sole),
        size_(host.byte_size()),
        chunk_bytes_(is_direct ? size_ : std::min(size_, kChunkBytes)),
        chunks_((size_ + chunk_bytes_ - 1) / chunk_bytes_),
        uncounted_(chunks_),
        host_(std::move(host)),
        on_device_(std::move(on_device)) {}

  ~Transfer() {
    if (!error_.ok() && promise_) FailOp(promise_, error_, run_, device_);
  }

  AsyncValueRef<Result> Start() {
    AsyncValueRef<Result> result = promise_.value();
    if (chunks_ == 1) {
      Advance(nullptr);
      return result;
    }
    for (size_t lane = 0; lane < std::min(kLanes, chunks_); ++lane)
      Post(*op_.run, false, [self = this->shared_from_this()] { self->Advance(nullptr); });
    op_.run->scheduler().ShareLocalWork();
    return result;
  }

 private:
  using Staging = std::shared_ptr<void>;

  std::byte* HostAt(size_t offset) const { return static_cast<std::byte*>(host_.data()) + offset; }

  // Starts a lane's next chunk, if one is left.
  void Advance(Staging staging) noexcept {
    const size_t chunk = next_chunk_++;
    if (chunk >= chunks_) return;
    try {
      if (WeftError* cancellation = op_.run->cancellation())
        return Fail(Status::Share(cancellation));
      const size_t offset = chunk * chunk_bytes_;
      const size_t size = std::min(chunk_bytes_, size_ - offset);
      // Past the budget the result waits for the copy, so that a loop cannot run ahead without end.
      const bool counts_early = kUploads && !is_direct_ && HasPinnedRoom(size);
      if (!is_direct_ && staging == nullptr)
        staging = AllocatePinnedBlock(device_.context, chunk_bytes_);
      if (kUploads && !is_direct_) std::memcpy(staging.get(), HostAt(offset), size);

      const Point copied = Enqueue(offset, size, is_direct_ ? HostAt(offset) : staging.get());
      WhenPassed(copied, *op_.run,
                 counts_early && chunks_ == 1 ? Urgency::kRelaxed : Urgency::kAwaited,
                 [self = this->shared_from_this(), staging = std::move(staging), offset, size,
                  counts_late = !counts_early](const Status& outcome) mutable {
                   if (!outcome.ok()) return self->Fail(outcome);
                   if (!kUploads && !self->is_direct_) self->Unstage(staging, offset, size);
                   if (counts_late) self->CountChunk();
                   self->Advance(std::move(staging));
                 });
      if (counts_early) CountChunk();
    } catch (...) {
      Fail(CurrentExceptionStatus());
    }
  }

  void Unstage(const Staging& staging, size_t offset, size_t size) {
    if (chunks_ > 1) op_.run->scheduler().ShareLocalWork();
    std::memcpy(HostAt(offset), staging.get(), size);
  }

  // An upload takes its memory here, so that it is chosen for the stream.
  Point Enqueue(size_t offset, size_t size, void* host) {
    const std::lock_guard lock(mutex_);
    Buffer& buffer = Buffer::Of(on_device_);
    const bool is_new = kUploads && !buffer.has_memory();
    const std::array access = {
        Access{&buffer, kUploads ? Access::kWrite : Access::kRead, is_sole_}};
    Work work(device_, &op_, std::span(access).first(is_new ? 0 : 1), nullptr,
              kUploads && is_direct_ ? Work::Kind::kUpload : Work::Kind::kGeneral);
    if (is_new) on_device_ = {work.Allocate(size_), host_.dtype(), host_.shape()};
    const CUdeviceptr address = Buffer::Of(on_device_).address + offset;
    if constexpr (kUploads) {
      work.Check(driver.cuMemcpyHtoDAsync(address, host, size, work.stream), "cuMemcpyHtoDAsync");
    } else {
      work.Check(driver.cuMemcpyDtoHAsync(host, address, size, work.stream), "cuMemcpyDtoHAsync");
      if (++enqueued_ == chunks_) on_device_ = {};
    }
    return work.here();
  }

  void CountChunk() noexcept {
    if (--uncounted_ != 0) return;
    if constexpr (kUploads) {
      host_ = {};
      promise_.Set(std::move(on_device_));
    } else {
      promise_.Set(std::move(host_));
    }
  }

  void Fail(const Status& error) noexcept {
    next_chunk_ = chunks_;
    const std::lock_guard lock(mutex_);
    if (error_.ok()) error_ = error;
  }

  const WeftContext op_;
  RunWork& run_;
  Device& device_;
  const bool is_direct_;
  const bool is_sole_;
  const size_t size_;
  const size_t chunk_bytes_;
  const size_t chunks_;
  std::atomic<size_t> next_chunk_ = 0;
  std::atomic<size_t> uncounted_;
  Promise<Result> promise_;
  Tensor host_;

  std::mutex mutex_;
  DeviceTensor on_device_;
  size_t enqueued_ = 0;
  Status error_;
};

}  // namespace

Tensor NewPinnedTensor(Device& device, DType dtype, const Shape& shape) {
  const size_t size = DeviceTensor::ByteSize(dtype, shape);
  return *Tensor::Wrap(dtype, shape,
                       size != 0 ? AllocatePinnedBlock(device.context, size) : nullptr);
}

size_t UploadSize(const Tensor& tensor) {
  if (DeviceTensor::ByteSize(tensor.dtype(), tensor.shape()) != tensor.byte_size())
    throw StatusError({StatusCode::kInvalidArgument, "the tensor to upload has been moved from"});
  return tensor.byte_size();
}

AsyncValueRef<DeviceTensor> StartUpload(const ExecutionContext& op, const Tensor& source,
                                        Device& device) {
  const size_t size = UploadSize(source);
  device.memory.CheckFits(size);
  DeviceTensor blank(device.Blank(size), source.dtype(), source.shape());
  if (size == 0) return MakeValue<DeviceTensor>(std::move(blank));
  const CurrentContext current(device.context);
  const PointerFacts facts =
      size >= kLeastDirectBytes ? DescribePointer(source.data()) : PointerFacts();
  const bool is_direct = facts.type == CU_MEMORYTYPE_HOST && facts.bytes_from_here >= size;
  return std::make_shared<Transfer<DeviceTensor>>(op, device, source, std::move(blank), is_direct,
                                                  true)
      ->Start();
}

AsyncValueRef<Tensor> StartDownload(const ExecutionContext& op, const DeviceTensor& source,
                                    bool is_sole) {
  Buffer::Of(source).CheckWritten();
  Device& device = Device::Get(source.device());
  const size_t size = source.byte_size();
  const bool is_direct = size >= kLeastDirectBytes && HasPinnedRoom(size);
  Tensor host = is_direct ? NewPinnedTensor(device, source.dtype(), source.shape())
                          : *Tensor::Allocate(op, source.dtype(), source.shape());
  if (size == 0) return MakeValue<Tensor>(std::move(host));
  return std::make_shared<Transfer<Tensor>>(op, device, std::move(host), source, is_direct, is_sole)
      ->Start();
}

AsyncValueRef<Chain> StartWait(const ExecutionContext& op, const DeviceTensor& tensor) {
  Promise<Chain> promise;
  AsyncValueRef<Chain> result = promise.value();
  const std::array access = {Access{&Buffer::Of(tensor), Access::kRead, false}};
  Device& device = Device::Get(tensor.device());
  const Point read = Work(device, op.handle(), access).here();
  RunWork& run = RunWork::Of(*op.handle());
  WhenPassed(read, *op.handle()->run, Urgency::kAwaited,
             [promise = std::move(promise), &run, &device](const Status& outcome) mutable {
               outcome.ok() ? promise.Set() : FailOp(promise, outcome, run, device);
             });
  return result;
}

}  // namespace weft::gpu
