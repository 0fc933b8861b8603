// What the executor and the GPU layer know of each other.
#ifndef WEFT_HOST_CONTEXT_DEVICE_BACKEND_H_
#define WEFT_HOST_CONTEXT_DEVICE_BACKEND_H_

#include <cstdint>
#include <memory>

#include "weft/abi.h"
#include "weft/host_context/sequence.h"
#include "weft/host_context/ticks.h"

namespace weft {

// A run's work on devices, which may go on after the last of its ops.
class DeviceWork {
 public:
  // Called when nothing else is pending for the run. Once the work has ended, which may be now, it
  // clears Run::device_work, destroys itself and calls Run::Release(1).
  virtual void Finish() noexcept = 0;

 protected:
  ~DeviceWork() = default;
};

// What one op did on one of a device's streams.
struct DeviceSpan {
  const void* op;  // As in WeftContext.
  uint32_t device;
  uint32_t stream;
  Ticks anchor;     // A moment that is known on both clocks.
  double start_ns;  // From that moment.
  double duration_ns;
};

// Where a traced run's spans go. Thread-safe.
class DeviceSpanSink {
 public:
  virtual void AddDeviceSpan(const DeviceSpan& span) noexcept = 0;

 protected:
  ~DeviceSpanSink() = default;
};

struct DeviceBackend {
  const WeftGpuApi* api;
  // Whether a sequence may have values of the type, besides scalars.
  bool (*is_device_type)(const WeftType* type);
  std::unique_ptr<Replayer> (*new_replayer)();
};

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_DEVICE_BACKEND_H_
