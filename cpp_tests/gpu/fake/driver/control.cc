#include "weft/cpp_tests/gpu/fake/driver/capture.h"
#include "weft/cpp_tests/gpu/fake/driver/kernel_memory.h"
#include "weft/cpp_tests/gpu/fake/driver/module.h"

namespace weft::fake_cuda {
namespace {

// Returns whether the op may go ahead.
bool Declare(const Op& op, Touch touch, const std::vector<ByteRange>& ranges) {
  for (const auto& [start, size] : ranges) {
    if (size == 0) continue;
    const auto allocation = AllocationForKernel(op, start, size);
    if (!allocation) op.context->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (!allocation || !allocation->Access(op, touch, start, size)) return false;
  }
  return true;
}

class DriverControl final : public Control {
 public:
  void Reset() override {
    const std::lock_guard lock(DriverMutex());
    The<Calls>().functions.clear();
    The<Calls>().operations.reset();
    SetPaused(false);
  }

  void CollectViolations() override {
    const std::lock_guard lock(DriverMutex());
    The<Calls>().collects_violations = true;
  }

  std::vector<std::string> TakeViolations() override {
    const std::lock_guard lock(DriverMutex());
    Drain();
    return std::exchange(The<Calls>().violations, {});
  }

  uint64_t CallCount(const std::string& function) override {
    const std::lock_guard lock(DriverMutex());
    return The<Calls>().functions[function].count;
  }

  std::vector<BlockingCall> BlockingCalls() override {
    const std::lock_guard lock(DriverMutex());
    std::vector<BlockingCall> calls;
    for (const auto& [name, function] : The<Calls>().functions) {
      for (const std::thread::id thread : function.blocked_threads) calls.push_back({name, thread});
    }
    return calls;
  }

  LiveObjects Live() override {
    const std::lock_guard lock(DriverMutex());
    LiveObjects live = {.pinned_bytes = Allocation::PinnedBytes(),
                        .streams = All<Stream>().size(),
                        .events = All<Event>().size(),
                        .modules = All<Module>().size(),
                        .graphs = All<Graph>().size() + All<ExecutableGraph>().size()};
    for (int device = 0; device < DeviceCount(); ++device)
      live.device_bytes += ContextOf(device).memory_used;
    return live;
  }

  void RecordOperations() override {
    const std::lock_guard lock(DriverMutex());
    The<Calls>().operations.emplace();
  }

  std::vector<Operation> Operations() override {
    const std::lock_guard lock(DriverMutex());
    return The<Calls>().operations.value();
  }

  void Pause() override {
    const std::lock_guard lock(DriverMutex());
    SetPaused(true);
  }

  void Resume() override {
    const std::lock_guard lock(DriverMutex());
    SetPaused(false);
  }

  void SetSeed(uint64_t seed) override {
    const std::lock_guard lock(DriverMutex());
    fake_cuda::SetSeed(seed);
  }

  size_t SetMemorySize(int device, size_t bytes) override {
    const std::lock_guard lock(DriverMutex());
    return std::exchange(ContextOf(device).memory_size, bytes);
  }

  void FailCalls(const std::string& name, CUresult result, uint64_t nth, uint64_t count) override {
    const std::lock_guard lock(DriverMutex());
    Calls::Function& function = The<Calls>().functions[name];
    function.injections.push_back({result, function.count + nth, count});
  }

  void Fault(int device, CUresult fault) override {
    const std::lock_guard lock(DriverMutex());
    InjectFault(ContextOf(device), fault);
  }

  void ProvideSource(std::string source) override {
    const std::lock_guard lock(DriverMutex());
    fake_cuda::ProvideSource(std::move(source));
  }

  CUresult Launch(const char* name, CUstream handle, std::vector<ByteRange> reads,
                  std::vector<ByteRange> writes, std::function<void()> body) override {
    return Api(name, [&] {
      const auto stream = Stream::Of(handle);
      RequireCurrent(stream->context, "stream");
      stream->Submit({name, [reads, writes, body](const Op& op) {
                        if (Declare(op, Touch::kRead, reads) && Declare(op, Touch::kWrite, writes))
                          body();
                      }});
    });
  }

  void ReportViolation(const std::string& message) override {
    const std::lock_guard lock(DriverMutex());
    fake_cuda::ReportViolation(message);
  }
};

}  // namespace

extern "C" Control* WeftFakeCudaControl() { return &The<DriverControl>(); }

}  // namespace weft::fake_cuda
