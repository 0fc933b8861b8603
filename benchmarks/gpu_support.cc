#include "weft/benchmarks/gpu_support.h"

#include <filesystem>
#include <format>
#include <fstream>
#include <iostream>
#include <ranges>
#include <sstream>
#include <stdexcept>

#include "weft/gpu/compile/image.h"
#include "weft/tensor_kernels.h"

namespace weft::bench {

using gpu::driver;

std::string Target::Judge(double figure) const {
  const bool is_met = kind == kAtMost ? figure <= bound : figure >= bound;
  return std::format("{} {}: {}", kind == kAtMost ? "at most" : "at least", bound,
                     is_met ? "met" : "missed");
}

void PrintRatio(std::string_view what, double weft, double peer, std::optional<Target> target) {
  const bool is_speed = target && target->kind == Target::kAtLeast;
  const double ratio = is_speed ? peer / weft : weft / peer;
  std::cout << std::format("{:<50} {:>8.3f} {:>8.3f} {:>6.2f}x {:<6} {}\n", what, weft * 1e3,
                           peer * 1e3, ratio, is_speed ? "speed" : "time",
                           target ? target->Judge(ratio) : "")
            << std::flush;
}

std::vector<double> WarmMedians(const std::vector<Timing>& timings, int rounds) {
  Medians(timings, 1);
  return Medians(timings, rounds);
}

void RequireRight(bool is_right, std::string_view what) {
  if (!is_right) throw std::runtime_error(std::format("{} gives the wrong result", what));
}

std::shared_ptr<HostContext> MakeGpuHost(int threads) {
  std::shared_ptr<HostContext> host = MakeHost(threads);
  Require(RegisterGpuKernels(host->kernels()));
  Require(RegisterTensorKernels(host->kernels()));
  return host;
}

std::string ReadFile(const std::string& path) {
  std::ostringstream text;
  if (!(text << std::ifstream(path).rdbuf())) throw std::runtime_error("cannot read " + path);
  return text.str();
}

Program LoadBeside(const HostContext& host, const std::string& path, std::string_view text) {
  const std::string folder = std::filesystem::canonical(path).parent_path();
  return *Program::Load(host, *Compile({path, text, folder}));
}

gpu::Module LoadModule(const HostContext& host, std::string_view code, const std::string& path) {
  return *LoadBeside(host, path,
                     std::format(R"(
    func.func @load() -> !weft_gpu.module {{
      %module = weft_gpu.load_module {}
      tfrt.return %module : !weft_gpu.module
    }})",
                                 code))
              .Call<gpu::Module>("load");
}

void CheckDriver(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) throw StatusError(gpu::DriverError(result, call));
}

ByHand::ByHand() {
  gpu::LoadDriver();
  auto& table = extra_;
  const gpu::Library& library = library_;
  WEFT_FIND_FUNCTION(cuMemAlloc)
  WEFT_FIND_FUNCTION(cuMemFree)
  WEFT_FIND_FUNCTION(cuModuleGetFunction)
  CUdevice device = 0;
  CUcontext context = nullptr;
  WEFT_CALL_DRIVER(cuDeviceGet, &device, 0);
  WEFT_CALL_DRIVER(cuDevicePrimaryCtxRetain, &context, device);
  WEFT_CALL_DRIVER(cuCtxSetCurrent, context);
}

ByHand::~ByHand() {
  for (const auto& release : releases_ | std::views::reverse) release();
}

CUstream ByHand::NewStream() {
  CUstream stream = nullptr;
  WEFT_CALL_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  releases_.emplace_back([=] { driver.cuStreamDestroy(stream); });
  return stream;
}

CUevent ByHand::NewEvent() {
  CUevent event = nullptr;
  WEFT_CALL_DRIVER(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
  releases_.emplace_back([=] { driver.cuEventDestroy(event); });
  return event;
}

CUdeviceptr ByHand::Allocate(size_t bytes) {
  CUdeviceptr address = 0;
  CheckDriver(extra_.cuMemAlloc(&address, bytes), "cuMemAlloc");
  releases_.emplace_back([this, address] { extra_.cuMemFree(address); });
  return address;
}

void* ByHand::AllocatePinned(size_t bytes) {
  void* address = nullptr;
  WEFT_CALL_DRIVER(cuMemHostAlloc, &address, bytes, 0);
  releases_.emplace_back([=] { driver.cuMemFreeHost(address); });
  return address;
}

CUfunction ByHand::LoadKernel(const std::string& path, const char* name) {
  const std::string image = gpu::ImageRecipe({.code = ReadFile(path), .name = path},
                                             gpu::ListDevices()->front().architecture)
                                .Build(gpu::DiskCache::OfUser());
  CUmodule module = nullptr;
  WEFT_CALL_DRIVER(cuModuleLoadDataEx, &module, image.c_str(), 0, nullptr, nullptr);
  releases_.emplace_back([=] { driver.cuModuleUnload(module); });
  CUfunction kernel = nullptr;
  CheckDriver(extra_.cuModuleGetFunction(&kernel, module, name), "cuModuleGetFunction");
  return kernel;
}

CUgraphExec ByHand::Capture(CUstream stream, const std::function<void()>& enqueue) {
  CUgraph graph = nullptr;
  WEFT_CALL_DRIVER(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  enqueue();
  WEFT_CALL_DRIVER(cuStreamEndCapture, stream, &graph);
  releases_.emplace_back([=] { driver.cuGraphDestroy(graph); });
  CUgraphExec ready = nullptr;
  WEFT_CALL_DRIVER(cuGraphInstantiate, &ready, graph, 0);
  releases_.emplace_back([=] { driver.cuGraphExecDestroy(ready); });
  return ready;
}

}  // namespace weft::bench
