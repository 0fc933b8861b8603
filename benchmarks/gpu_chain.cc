// Many small kernels, each on the result of the one before.
#include <algorithm>
#include <cstdio>
#include <format>
#include <iostream>
#include <span>
#include <stdexcept>

#include "weft/benchmarks/allocation_count.h"
#include "weft/benchmarks/gpu_support.h"

namespace weft::bench {
namespace {

constexpr const char* kKernelFile = "benchmarks/gpu_chain.cu";
constexpr int kElements = 256;
// Enough for a function to have its last plan, and its graph.
constexpr int kWarmUpCalls = 8;

enum class Output : uint8_t { kInPlace, kNew };

// @main adds its argument to zeros `launches` times, and gives a tensor of the type Last.
template <typename Last>
std::string CompileChain(int launches, Output output) {
  std::string text = std::format(R"(
    func.func @main(%module: !weft_gpu.module, %amount: i32) -> {} {{
      %zero = tfrt.constant.ui32 0
      %blank = weft_gpu.allocate ui32 [{}]
      %x0 = weft_gpu.fill %blank, %zero : ui32
    )",
                                 TypeName<Last>(), kElements);
  for (int i = 1; i <= launches; ++i) {
    text += output == Output::kInPlace
                ? std::format(
                      "%x{0} = weft_gpu.launch %module \"add\" block({2}) "
                      "(%amount : i32, out %x{1})\n",
                      i, i - 1, kElements)
                : std::format(
                      "%new{0} = weft_gpu.allocate_like %x{1}\n"
                      "%x{0} = weft_gpu.launch %module \"add_into\" block({2}) "
                      "(%amount : i32, %x{1}, out %new{0})\n",
                      i, i - 1, kElements);
  }
  if (std::is_same_v<Last, Tensor>) {
    text += std::format("%x{} = weft_gpu.download %x{}\n", launches + 1, launches);
    ++launches;
  }
  text += std::format("tfrt.return %x{} : {} }}", launches, TypeName<Last>());
  return *Compile({"chain.mlir", text});
}

// A freshly loaded chain. It is replayed only if its argument stays the same.
template <typename Last>
class WeftChain {
 public:
  WeftChain(const HostContext& host, const gpu::Module& module, const std::string& compiled,
            bool is_replayed)
      : main_(*Program::Load(host, compiled)->Find<Last(gpu::Module, int32_t)>("main")),
        module_(module),
        is_replayed_(is_replayed) {}

  Last Call() {
    if (!is_replayed_) ++amount_;
    return *main_.Call(module_, amount_);
  }

  // Also makes sure that the calls to come are of the kind that their row says.
  WeftChain& WarmUp() {
    for (int call = 0; call < kWarmUpCalls; ++call) Call();
    const uint64_t before = gpu::GetUsage()->graphs_replayed;
    Call();
    if ((gpu::GetUsage()->graphs_replayed != before) != is_replayed_)
      throw std::runtime_error(is_replayed_ ? "the chain is not replayed"
                                            : "the chain is replayed");
    return *this;
  }

  int32_t amount() const { return amount_; }

 private:
  TypedFunction<Last(gpu::Module, int32_t)> main_;
  gpu::Module module_;
  bool is_replayed_;
  int32_t amount_ = 3;
};

void RequireSums(std::span<const uint32_t> sums, uint32_t wanted, std::string_view who) {
  RequireRight(std::ranges::count(sums, wanted) == kElements, who);
}

// PyTorch has a process of its own, so it cannot take turns with the others.
void CompareWithPyTorch(const GpuSizes& sizes, double replayed) {
  const std::string command = std::format("python3 benchmarks/gpu_eager.py {} {} {}",
                                          sizes.launches, kElements, sizes.rounds);
  std::string output = "it failed; see standard error\n";
  if (std::FILE* pipe = popen(command.c_str(), "r")) {  // NOLINT(*-env33-c, *-command-processor)
    std::array<char, 512> line = {};
    if (std::fgets(line.data(), line.size(), pipe) != nullptr) output = line.data();
    pclose(pipe);
  }
  constexpr std::string_view kRow = "  replayed, against PyTorch eager";
  if (const double seconds = std::strtod(output.c_str(), nullptr); seconds > 0) {
    PrintRatio(kRow, replayed, seconds, {{Target::kAtLeast, 3}});
  } else {
    std::cout << std::format("{:<50} not run: {}", kRow, output);
  }
}

}  // namespace

void MeasureHostCost(const GpuSizes& sizes) {
  const gpu::Library null_driver("benchmarks/null_driver/libcuda.so.1",
                                 "the driver that does nothing");
  const std::array hosts = {MakeGpuHost(1), MakeGpuHost(2)};
  const gpu::Module module =
      LoadModule(*hosts[0], R"(ptx "// The driver does not read this.")", kKernelFile);
  using Chain = WeftChain<gpu::DeviceTensor>;
  const auto print = [&](std::string_view what, const std::vector<double>& ns, double allocations,
                         std::string_view target) {
    std::cout << std::format("{:<50} {:>8.1f} {:>9.1f} {:>11.3f}  {}\n", what,
                             ns[0] / sizes.launches, ns[1] / sizes.launches,
                             allocations / sizes.launches, target)
              << std::flush;
  };
  std::cout << std::format("{:<50} 1 thread 2 threads allocations  target\n",
                           "ns a launch, on a driver that does nothing");

  for (const auto& [what, output, is_replayed] : {std::tuple("  in place", Output::kInPlace, false),
                                                  {"  each with a new output", Output::kNew, false},
                                                  {"  replayed", Output::kInPlace, true}}) {
    const std::string compiled = CompileChain<gpu::DeviceTensor>(sizes.launches, output);
    std::vector<Runner> runners;
    for (const auto& host : hosts) {
      runners.emplace_back([host, chain = Chain(*host, module, compiled, is_replayed).WarmUp()](
                               int32_t runs, uint32_t) mutable {
        for (; runs > 0; --runs) chain.Call();
        host->Quiesce();
        return 0;
      });
    }
    const std::vector<double> ns = Race(runners, sizes.rounds);
    constexpr int kCountedCalls = 100;
    const int64_t before = AllocationCount();
    runners[0](kCountedCalls, 0);
    const auto allocations = static_cast<double>(AllocationCount() - before);
    print(what, ns, allocations / kCountedCalls,
          Target{Target::kAtMost, 60}.Judge(std::ranges::max(ns) / sizes.launches));
  }

  const std::string compiled = CompileChain<gpu::DeviceTensor>(sizes.launches, Output::kInPlace);
  int64_t allocations = 0;
  const auto first_call = [&](const HostContext& host) {
    Chain chain(host, module, compiled, false);
    const int64_t before = AllocationCount();
    const double seconds = SecondsFor([&] { chain.Call(); });
    if (host.threads() == 1) allocations = AllocationCount() - before;
    host.Quiesce();
    return seconds * 1e9;
  };
  const std::vector<double> ns = WarmMedians(
      {[&] { return first_call(*hosts[0]); }, [&] { return first_call(*hosts[1]); }}, sizes.rounds);
  print("  in a program's first call, which makes its plan", ns, static_cast<double>(allocations),
        "");
}

// Each side sets a tensor to zero, launches the kernels, and waits for a copy of the result.
void MeasureChain(const GpuSizes& sizes) {
  ByHand hand;
  CUstream stream = hand.NewStream();
  CUfunction add = hand.LoadKernel(kKernelFile, "add");
  CUdeviceptr x = hand.Allocate(kElements * sizeof(uint32_t));
  const std::span sums(static_cast<uint32_t*>(hand.AllocatePinned(kElements * sizeof(uint32_t))),
                       kElements);
  int32_t amount = 3;
  const auto loop = [&] {
    std::array<void*, 2> arguments = {&amount, &x};
    WEFT_CALL_DRIVER(cuMemsetD32Async, x, 0, kElements, stream);
    for (int i = 0; i < sizes.launches; ++i)
      WEFT_CALL_DRIVER(cuLaunchKernel, add, 1, 1, 1, kElements, 1, 1, 0, stream, arguments.data(),
                       nullptr);
    WEFT_CALL_DRIVER(cuMemcpyDtoHAsync, sums.data(), x, sums.size_bytes(), stream);
  };
  CUgraphExec graph = hand.Capture(stream, loop);
  const auto by_hand = [&](const std::function<void()>& enqueue) {
    std::ranges::fill(sums, 0);
    const double seconds = SecondsFor([&] {
      enqueue();
      WEFT_CALL_DRIVER(cuStreamSynchronize, stream);
    });
    RequireSums(sums, amount * sizes.launches, "the hand-written chain");
    return seconds;
  };

  const auto host = MakeGpuHost(0);
  const gpu::Module module = LoadModule(*host, R"(file "gpu_chain.cu")", kKernelFile);
  const std::string compiled = CompileChain<Tensor>(sizes.launches, Output::kInPlace);
  using Chain = WeftChain<Tensor>;
  const auto on_weft = [&](Chain& chain) {
    Tensor result;
    const double seconds = SecondsFor([&] { result = chain.Call(); });
    host->Quiesce();
    RequireSums(result.Elements<const uint32_t>(), chain.amount() * sizes.launches, "weft's chain");
    return seconds;
  };
  Chain warm = Chain(*host, module, compiled, false).WarmUp();
  Chain replayed = Chain(*host, module, compiled, true).WarmUp();

  const std::vector<double> seconds =
      WarmMedians({[&] { return by_hand(loop); },
                   [&] { return by_hand([&] { WEFT_CALL_DRIVER(cuGraphLaunch, graph, stream); }); },
                   [&] {
                     Chain fresh(*host, module, compiled, false);
                     return on_weft(fresh);
                   },
                   [&] { return on_weft(warm); }, [&] { return on_weft(replayed); }},
                  sizes.rounds);
  PrintRatio(std::format("{} dependent kernels: first call, against a loop", sizes.launches),
             seconds[2], seconds[0], {{Target::kAtMost, 1.1}});
  PrintRatio("  warm and not replayed, against the loop", seconds[3], seconds[0],
             {{Target::kAtMost, 1.1}});
  PrintRatio("  replayed, against the loop", seconds[4], seconds[0], {{Target::kAtLeast, 1.5}});
  PrintRatio("  replayed, against a hand-built graph", seconds[4], seconds[1],
             {{Target::kAtMost, 1.05}});
  CompareWithPyTorch(sizes, seconds[4]);
}

}  // namespace weft::bench
