// What a test can see of the fake CUDA driver, and do to it. README.md says what the fake checks.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_CONTROL_H_
#define WEFT_CPP_TESTS_GPU_FAKE_CONTROL_H_

#include <cuda.h>
#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace weft::fake_cuda {

// What has been made and not yet freed or destroyed, on all devices.
struct LiveObjects {
  size_t device_bytes = 0;
  size_t pinned_bytes = 0;
  size_t streams = 0;
  size_t events = 0;
  size_t modules = 0;
  size_t graphs = 0;  // Executable or not.
};

// A piece of work that was queued, by itself or in a graph.
struct Operation {
  // A kernel's name, or else the call that made it, as "cuMemcpyHtoDAsync".
  std::string name;
  CUstream stream;
  int device;
  bool in_graph;
  // How many operations of each timeline are certain to have run when this one has.
  std::vector<uint64_t> clock;
  size_t timeline;

  bool HappensBefore(const Operation& other) const {
    return timeline < other.clock.size() && clock[timeline] <= other.clock[timeline];
  }
};

// Whether the two may overlap. Work that the host has seen finish is before all that it queues
// later, so pause the device while they are queued.
inline bool Unordered(const Operation& a, const Operation& b) {
  return !a.HappensBefore(b) && !b.HappensBefore(a);
}

// A call in which the real driver may wait for the GPU.
struct BlockingCall {
  std::string function;
  std::thread::id thread;
};

struct ByteRange {
  const void* start;
  size_t size;
};

// Functions are named as in source code, with no "_v2". Any thread may call any method.
class Control {
 public:
  // Undoes Pause, FailCalls and DropWaits, stops recording, and forgets the calls so far.
  virtual void Reset() = 0;

  // From now on, a violation does not end the process.
  virtual void CollectViolations() = 0;
  // Those since the last call. Unless the device is paused, it first runs all that is queued.
  virtual std::vector<std::string> TakeViolations() = 0;

  virtual uint64_t CallCount(const std::string& function) = 0;
  // Each pair once. It includes cuMemFree, cuMemFreeHost and cuModuleUnload.
  virtual std::vector<BlockingCall> BlockingCalls() = 0;
  virtual LiveObjects Live() = 0;
  // Starts a new list of operations, in the order in which they are queued.
  virtual void RecordOperations() = 0;
  virtual std::vector<Operation> Operations() = 0;

  // No work starts on any device between these two.
  virtual void Pause() = 0;
  virtual void Resume() = 0;
  virtual void SetSeed(uint64_t seed) = 0;
  // Returns the size before.
  virtual size_t SetMemorySize(int device, size_t bytes) = 0;

  // The `nth` call from now, counted from 1, and `count` in all, do nothing and return `result`.
  virtual void FailCalls(const std::string& function, CUresult result, uint64_t nth = 1,
                         uint64_t count = 1) = 0;
  void DropWaits(uint64_t nth = 1, uint64_t count = 1) {
    FailCalls("cuStreamWaitEvent", CUDA_SUCCESS, nth, count);
  }
  // As if a kernel had faulted: it lasts until the process ends.
  virtual void Fault(int device, CUresult fault) = 0;

  // The CUDA source that says what the kernels do in PTX and cubins that are loaded from now on.
  // Images from the fake NVRTC carry their own.
  virtual void ProvideSource(std::string source) = 0;

  // For fakes of CUDA's libraries. Queues or captures `body` as a kernel that touches these bytes.
  virtual CUresult Launch(const char* name, CUstream stream, std::vector<ByteRange> reads,
                          std::vector<ByteRange> writes, std::function<void()> body) = 0;
  virtual void ReportViolation(const std::string& message) = 0;

 protected:
  ~Control() = default;
};

// Null if the driver is real or missing.
inline Control* FindControl() {
  static Control* const control = []() -> Control* {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    void* getter = driver == nullptr ? nullptr : dlsym(driver, "WeftFakeCudaControl");
    return getter == nullptr ? nullptr : reinterpret_cast<Control* (*)()>(getter)();
  }();
  return control;
}

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_CONTROL_H_
