#ifndef WEFT_GPU_CONTEXT_H_
#define WEFT_GPU_CONTEXT_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "weft/gpu/driver/driver.h"
#include "weft/status.h"

namespace weft::gpu {

class Event;

// A GPU's primary context, which the CUDA runtime and PyTorch also use. Thread-safe.
class Context {
 public:
  // Throws StatusError.
  explicit Context(int number);

  int number() const { return number_; }
  CUdevice device() const { return device_; }
  CUcontext handle() const { return handle_; }

  // The error of a failed call. A fault is remembered, and is the error of everything after it.
  Status Fail(CUresult result, const char* call);
  bool has_faulted() const { return fault_.load() != nullptr; }
  bool IsItsFault(const Status& error) const { return error.get() == fault_.load(); }
  // These throw StatusError.
  void Check(CUresult result, const char* call) {
    if (result != CUDA_SUCCESS) [[unlikely]]
      throw StatusError(Fail(result, call));
  }
  void CheckHealthy() const {
    if (WeftError* fault = fault_.load(std::memory_order_acquire)) [[unlikely]]
      throw StatusError(Status::Share(fault));
  }

  // Says that this GPU waits for `event`, which is another's, and so will share that one's faults.
  void DependOn(std::shared_ptr<Event> event);
  // Why the work behind an event failed, given what waiting for that event returned; or success.
  Status Outcome(CUresult result);

 private:
  Status SetFault(Status fault);

  const int number_;
  CUdevice device_ = 0;
  CUcontext handle_ = nullptr;
  std::atomic<WeftError*> fault_ = nullptr;

  std::mutex mutex_;
  std::vector<std::shared_ptr<Event>> sources_;  // One for each other GPU.
};

// Makes a context current on this thread while it exists. A failure shows in the next call.
class CurrentContext {
 public:
  explicit CurrentContext(const Context& context) {
    CUcontext current = nullptr;
    driver.cuCtxGetCurrent(&current);
    if (current != context.handle()) [[unlikely]]
      Switch(context, current);
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    if (CUcontext popped; pushed_) [[unlikely]]
      driver.cuCtxPopCurrent(&popped);
  }

 private:
  void Switch(const Context& context, CUcontext current);

  bool pushed_ = false;
};

// While it exists, this thread may make the calls that a capture forbids as potentially unsafe,
// whether that capture is its own or the embedder's.
class OutsideCapture {
 public:
  OutsideCapture() { driver.cuThreadExchangeStreamCaptureMode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { driver.cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// Thread-safe. It may be destroyed or recorded again while a stream waits for it.
class Event {
 public:
  // These throw StatusError.
  explicit Event(Context& context, unsigned flags = CU_EVENT_DISABLE_TIMING);
  void Record(CUstream stream) const;

  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  // What cuEventQuery returns.
  CUresult Query() const;

  Context& context() const { return context_; }
  CUevent handle() const { return handle_; }

 private:
  Context& context_;
  CUevent handle_ = nullptr;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_CONTEXT_H_
