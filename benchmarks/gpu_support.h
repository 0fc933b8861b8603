// What the parts of ./dev bench gpu share. Everything throws on failure. Paths are relative to the
// working folder, which is laid out like the source tree.
#ifndef WEFT_BENCHMARKS_GPU_SUPPORT_H_
#define WEFT_BENCHMARKS_GPU_SUPPORT_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/benchmarks/on_weft.h"
#include "weft/gpu.h"
#include "weft/gpu/driver/driver.h"

namespace weft::bench {

struct GpuSizes {
  int rounds = 21;
  int launches = 1000;
  size_t copy_bytes = size_t{256} << 20;
  int chunks = 32;
  size_t chunk_bytes = size_t{16} << 20;
};

// Each prints its rows. The first needs a process that has not loaded a driver.
void MeasureHostCost(const GpuSizes& sizes);
void MeasureChain(const GpuSizes& sizes);
void MeasureCopies(const GpuSizes& sizes);
void MeasureOverlap(const GpuSizes& sizes);

struct Target {
  enum Kind : uint8_t { kAtMost, kAtLeast } kind;
  double bound;

  // As in "at most 1.1: missed".
  std::string Judge(double figure) const;
};

// A row with two times, in seconds. Its ratio is a speed for a lower bound, and else a time.
void PrintRatio(std::string_view what, double weft, double peer, std::optional<Target> target = {});

// As Medians, after a round that does not count.
std::vector<double> WarmMedians(const std::vector<Timing>& timings, int rounds);

void RequireRight(bool is_right, std::string_view what);

std::shared_ptr<HostContext> MakeGpuHost(int threads);
std::string ReadFile(const std::string& path);
// Loads `text` as if it were the file `path`, so that it can name the files beside that.
Program LoadBeside(const HostContext& host, const std::string& path, std::string_view text);
// `code` is as in weft_gpu.load_module, beside the file `path`.
gpu::Module LoadModule(const HostContext& host, std::string_view code, const std::string& path);

void CheckDriver(CUresult result, const char* call);
#define WEFT_CALL_DRIVER(function, ...) \
  ::weft::bench::CheckDriver(::weft::gpu::driver.function(__VA_ARGS__), #function)

// The driver alone, for the hand-written peers, on GPU 0. It frees what it made.
class ByHand {
 public:
  ByHand();
  ByHand(const ByHand&) = delete;
  ByHand& operator=(const ByHand&) = delete;
  ~ByHand();

  CUstream NewStream();
  CUevent NewEvent();
  CUdeviceptr Allocate(size_t bytes);
  void* AllocatePinned(size_t bytes);
  CUfunction LoadKernel(const std::string& path, const char* name);
  CUgraphExec Capture(CUstream stream, const std::function<void()>& enqueue);

 private:
  const gpu::Library library_{"libcuda.so.1", "the CUDA driver"};
  // What weft itself does not call.
  struct {
    WEFT_DECLARE_FUNCTION(cuMemAlloc)
    WEFT_DECLARE_FUNCTION(cuMemFree)
    WEFT_DECLARE_FUNCTION(cuModuleGetFunction)
  } extra_;
  std::vector<std::function<void()>> releases_;
};

}  // namespace weft::bench

#endif  // WEFT_BENCHMARKS_GPU_SUPPORT_H_
