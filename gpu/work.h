#ifndef WEFT_GPU_WORK_H_
#define WEFT_GPU_WORK_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "weft/gpu/buffer.h"
#include "weft/gpu/device.h"
#include "weft/gpu/footprint.h"
#include "weft/gpu/run_work.h"

namespace weft::gpu {

// What an op will do with a buffer.
struct Access {
  enum Mode : uint8_t {
    kUnknown,  // It only helps to choose the stream.
    kRead,
    kWrite,
  };

  Buffer* buffer;
  Mode mode;
  bool is_sole;  // As OpOperands::IsSole says.
};

// One turn on a stream, for one thread, with the device's context current. The work that it queues
// comes after every earlier use of its buffers that conflicts, and later uses come after it.
// Everything but the destructor throws StatusError.
class Work : public WeftGpuWork {
 public:
  enum class Kind : uint8_t {
    kGeneral,
    // A whole upload. A run may queue many before anything reads the first, so they get a stream of
    // their own: there they end in order, and no kernel lies behind them.
    kUpload,
  };

  // It continues the stream whose last turn wrote one of the buffers, or else takes another. `op`
  // is null for work of no run, whose maker must wait for it. The run keeps `module`, if given.
  Work(Device& device, const WeftContext* op, std::span<const Access> accesses = {},
       WeftGpuObject* module = nullptr, Kind kind = Kind::kGeneral);
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work() {
    if (span_ != nullptr) [[unlikely]]
      span_->End();
  }

  Device& gpu() const { return gpu_; }
  // Where it will end.
  Point here() const { return turn_.here; }
  bool is_captured() const { return capture_ != nullptr; }

  void Check(CUresult result, const char* call) const {
    if (result != CUDA_SUCCESS) [[unlikely]]
      Fail(result, call);
  }

  [[noreturn]] void Fail(CUresult result, const char* call) const;

  // Whether the buffer is one that it writes.
  bool HasWritten(const Buffer& buffer) const {
    const OrderLock lock(order_lock);
    return buffer.written == turn_.here;
  }
  // Each gives the buffer's address. Only the second allows a buffer of another device.
  CUdeviceptr Read(Buffer& buffer);
  CUdeviceptr ReadFromPeer(Buffer& buffer);
  CUdeviceptr Write(Buffer& buffer);
  // Keeps a module until the work has been done.
  void Hold(WeftGpuObject& module);

  // A new buffer, which it writes.
  BufferRef Allocate(size_t size, bool is_scratch = false);
  // The same, with no regard for the run's AllocationHook. `size` is not 0.
  BufferRef TakeBlock(size_t size);

  // A buffer that it writes in place of the tensor's: the same one, or else a new one.
  enum class Contents : uint8_t { kKeep, kDiscard };
  BufferRef Writable(const DeviceTensor& tensor, bool is_sole, Contents contents);

 private:
  struct Turn {
    ~Turn() {
      if (here.queue != nullptr) here.queue->EndTurn(here.ticket);
    }

    Point here;
  };

  void BeginTurn(std::span<const Access> accesses, Kind kind);
  Queue& ChooseQueue(Kind kind);
  void Use(Buffer& buffer, bool writes, OrderLock& lock);
  void CheckDevice(const WeftGpuObject& object, const char* what) const;

  [[noreturn]] void Fail(const Status& error) const;

  Device& gpu_;
  const CurrentContext current_;
  Capture* const capture_;
  RunWork* const run_;  // Null if there is no run, or the work is captured.
  Footprint* footprint_ = nullptr;
  Turn turn_;
  const SpanLog::Span* span_ = nullptr;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_WORK_H_
