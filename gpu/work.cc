#include "weft/gpu/work.h"

#include "absl/strings/str_cat.h"
#include "weft/gpu/capture.h"

namespace weft::gpu {
namespace {

[[noreturn, gnu::noinline]] void ThrowOutsideCapture() {
  throw StatusError({StatusCode::kFailedPrecondition,
                     "a capturable kernel may use only its operands and its own tensors, and "
                     "must not keep them"});
}

[[noreturn, gnu::noinline]] void ThrowOtherDevice(int device, const char* what, int other) {
  throw StatusError(
      {StatusCode::kInvalidArgument,
       absl::StrCat("the op runs on GPU ", device, ", but was given a ", what, " of GPU ", other)});
}

}  // namespace

Queue& Work::ChooseQueue(Kind kind) {
  const auto own = footprint_ != nullptr ? std::span(footprint_->last_turns) : std::span<Point>();
  if (capture_ != nullptr) return capture_->queues().Choose(own);
  return kind == Kind::kUpload ? gpu_.upload_queues->ChooseOwn(own) : gpu_.queues->Choose(own);
}

[[gnu::always_inline]] inline void Work::BeginTurn(std::span<const Access> accesses, Kind kind) {
  Queue* queue = nullptr;
  bool is_only_follower = false;
  for (const auto [buffer, mode, is_sole] : accesses) {
    const Point written = buffer->written;
    if (written.queue == nullptr || written.ticket != written.queue->last() ||
        buffer->device != device || buffer->capture != capture_ || written.queue->in_turn() ||
        written.queue->role() == Queue::Role::kReserved)
      continue;
    is_only_follower = is_sole || mode == Access::kWrite;
    if (queue == nullptr || is_only_follower) queue = written.queue;
    if (is_only_follower) break;
  }
  if (queue == nullptr) queue = &ChooseQueue(kind);
  const Point here = turn_.here = queue->BeginTurn(is_only_follower);
  stream = queue->stream();
  if (footprint_ != nullptr) footprint_->AddTurn(here);
}

[[gnu::always_inline]] inline void Work::Use(Buffer& buffer, bool writes, OrderLock& lock) {
  if (buffer.kind != Buffer::Kind::kOwn) [[unlikely]] {
    buffer.CheckWritten();
    if (!buffer.has_memory()) return;
    if (run_ != nullptr && buffer.capture == nullptr) footprint_->Hold(buffer);
  }
  if (buffer.capture != capture_) [[unlikely]]
    ThrowOutsideCapture();
  if (buffer.IsUnsettled(turn_.here.queue, writes)) [[unlikely]]
    buffer.Settle(turn_.here.queue, writes, lock);
  buffer.Use(turn_.here, writes);
}

[[gnu::always_inline]] inline void Work::CheckDevice(const WeftGpuObject& object,
                                                     const char* what) const {
  if (object.device != device) [[unlikely]]
    ThrowOtherDevice(device, what, object.device);
}

Work::Work(Device& device, const WeftContext* op, std::span<const Access> accesses,
           WeftGpuObject* module, Kind kind)
    : WeftGpuWork{&kApi, nullptr, device.context.number()},
      gpu_(device),
      current_(device.context),
      capture_(Capture::current),
      run_(op != nullptr && capture_ == nullptr ? &RunWork::Of(*op) : nullptr) {
  if (capture_ != nullptr) [[unlikely]] {
    footprint_ = &capture_->Admit(device);
  } else if (run_ != nullptr) {
    footprint_ = &run_->footprint;
  }
  const bool is_traced = run_ != nullptr && run_->spans != nullptr;
  try {
    device.context.CheckHealthy();
    OrderLock lock(order_lock);
    BeginTurn(accesses, kind);
    if (module != nullptr) footprint_->Hold(*module);
    for (const auto [buffer, mode, is_sole] : accesses) {
      // A span should not include the wait for its operands.
      if (mode == Access::kUnknown && !(is_traced && buffer->has_memory())) continue;
      if (mode != Access::kUnknown) CheckDevice(*buffer, "tensor");
      Use(*buffer, mode == Access::kWrite, lock);
    }
  } catch (const StatusError& error) {
    Fail(error.status());
  }
  if (is_traced) [[unlikely]]
    span_ = run_->spans->Begin(op->op, *turn_.here.queue);
}

void Work::Fail(CUresult result, const char* call) const { Fail(gpu_.context.Fail(result, call)); }

void Work::Fail(const Status& error) const {
  if (run_ != nullptr && gpu_.context.IsItsFault(error)) run_->NoteFailure();
  throw StatusError(error);
}

CUdeviceptr Work::Read(Buffer& buffer) {
  CheckDevice(buffer, "tensor");
  OrderLock lock(order_lock);
  Use(buffer, false, lock);
  return buffer.address;
}

CUdeviceptr Work::ReadFromPeer(Buffer& buffer) {
  if (capture_ != nullptr) return Read(buffer);  // A copy between GPUs cannot be captured.
  Device::Get(buffer.device).context.CheckHealthy();
  OrderLock lock(order_lock);
  Use(buffer, false, lock);
  return buffer.address;
}

CUdeviceptr Work::Write(Buffer& buffer) {
  CheckDevice(buffer, "tensor");
  OrderLock lock(order_lock);
  Use(buffer, true, lock);
  return buffer.address;
}

void Work::Hold(WeftGpuObject& module) {
  CheckDevice(module, "module");
  const OrderLock lock(order_lock);
  if (footprint_ != nullptr) footprint_->Hold(module);
}

BufferRef Work::Allocate(size_t size, bool is_scratch) {
  if (size == 0) return gpu_.Blank(0);
  gpu_.memory.CheckFits(size);
  if (run_ != nullptr && run_->hook != nullptr) [[unlikely]]
    return run_->hook->Allocate(*this, size, is_scratch);
  return TakeBlock(size);
}

BufferRef Work::TakeBlock(size_t size) {
  BufferRef block;  // Freeing it takes the lock, so that must be released first.
  OrderLock lock(order_lock);
  BufferPool& pool = capture_ != nullptr ? capture_->blocks() : gpu_.memory;
  block = pool.Take(size, turn_.here.queue, lock);
  block->Use(turn_.here, true);
  return block;
}

BufferRef Work::Writable(const DeviceTensor& tensor, bool is_sole, Contents contents) {
  Buffer& old = Buffer::Of(tensor);
  CheckDevice(old, "tensor");
  if (old.IsWrittenInPlace(is_sole)) {
    Write(old);
    return BufferRef::Share(&old);
  }
  const size_t size = tensor.byte_size();
  BufferRef buffer = Allocate(size);
  if (contents == Contents::kKeep && old.has_memory()) {
    Check(driver.cuMemcpyDtoDAsync(buffer->address, Read(old), size, stream), "cuMemcpyDtoDAsync");
  }
  return buffer;
}

}  // namespace weft::gpu
