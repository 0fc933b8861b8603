#include "weft/benchmarks/embedding.h"

#include <chrono>
#include <format>
#include <future>

#include "absl/strings/str_replace.h"
#include "weft/benchmarks/allocation_count.h"
#include "weft/benchmarks/on_weft.h"
#include "weft/benchmarks/report.h"
#include "weft/benchmarks/shapes.h"
#include "weft/executor/trace.h"
#include "weft/plugin_loader.h"

namespace weft::bench {
namespace {

// Calls the one-kernel function from C++, once a run.
Runner Caller(const std::shared_ptr<HostContext>& host, bool with_request = false) {
  const auto twice = Load(*host, R"(
    func.func @twice(%x: i32) -> i32 {
      %y = tfrt.add.i32 %x, %x
      tfrt.return %y : i32
    })")
                         .Find<int32_t(int32_t)>("twice")
                         .value();
  return [=](int32_t runs, uint32_t input) {
    auto x = static_cast<int32_t>(input);
    for (; runs > 0 && !with_request; --runs) x = twice.Call(x).value();
    for (; runs > 0; --runs) {
      const RequestContext request;
      request.SetTimeout(std::chrono::seconds(10));
      x = twice.Call(x, &request).value();
    }
    return x;
  };
}

Runner OnTwoThreads(const Runner& runner) {
  return [=](int32_t runs, uint32_t input) {
    auto other = std::async(std::launch::async, runner, runs, input);
    return runner(runs, input) + other.get();
  };
}

// Arithmetic that no compiler can shorten, in case two threads do not really get two cores.
uint32_t Spin(int32_t steps, uint32_t x) {
  for (; steps > 0; --steps) x = (x * x) + 12345;
  return x;
}

void MeasureCalls(int rounds) {
  const auto host = MakeHost(2);
  const Runner caller = Caller(host);
  const std::vector<double> ns =
      Race({caller, OnTwoThreads(caller), Caller(host, true), Spin, OnTwoThreads(Spin)}, rounds);
  const int64_t before = AllocationCount();
  caller(100'000, 7);
  const auto allocated = static_cast<double>(AllocationCount() - before);
  Print("call of a one-kernel function from C++", ns[0], "ns", "at most 50");
  Print("  allocations in 100,000 calls", allocated, "", "0");
  Print("  with a new request and a deadline", ns[2], "ns", "");
  Print("  two calling threads against one", 2 * ns[0] / ns[1], "x", "at least 1.9");
  Print("  the machine's limit: two spinning threads against one", 2 * ns[3] / ns[4], "x", "");
}

int32_t SpinNow(int32_t a, int32_t b, Attribute<int32_t> steps) {
  return static_cast<int32_t>(Spin(*steps, a ^ b));
}

AsyncValueRef<int32_t> SpinInTask(int32_t a, int32_t b, Attribute<int32_t> steps,
                                  const ExecutionContext& context) {
  return context.Async([=] { return SpinNow(a, b, steps); });
}

void MeasureCostlyKernels(int rounds) {
  const auto steps = static_cast<int32_t>(50'000 / Race({Spin}, 3)[0]);
  Shape fan = AsyncFan(64);
  absl::StrReplaceAll({{"tfrt_test.async_add.i32", "bench.spin"},
                       {") : (i32, i32) -> i32",
                        std::format(") {{bench.steps = {} : i32}} : (i32, i32) -> i32", steps)}},
                      &fan.text);
  const auto on = [&](int threads, Kernel kernel = kKernel<&SpinNow>) {
    const auto host = MakeHost(threads);
    Require(host->kernels().Add("bench.spin", kernel, {.attribute_names = {"bench.steps"}}));
    return OnWeft(host, fan.text);
  };
  const std::vector<double> ns = Race({on(1), on(2), on(2, kKernel<&SpinInTask>)}, rounds);
  Print("64 independent 50 us kernels, two threads against one", ns[0] / ns[1], "x",
        "at least 1.9");
  Print("  as queued tasks", ns[0] / ns[2], "x", "");

  std::vector<double> first_calls;
  for (int round = 0; round < rounds; ++round) {
    const Runner fresh = on(2);
    first_calls.push_back(SecondsFor([&] { fresh(1, 7); }) * 1e9);
  }
  std::ranges::sort(first_calls);
  Print("  on a program's first call", ns[0] / first_calls[first_calls.size() / 2], "x", "");
}

void MeasureChains(const std::string& plugin, int rounds) {
  const Shape chain = Chain(1000);
  const auto host = MakeHost(2);
  Require(LoadPlugin(*host, plugin));
  const Program program = Load(*host, chain.text);
  const auto traced = [&](Trace::Level level) -> Runner {
    return [&, level](int32_t runs, uint32_t input) {
      const RequestContext request;
      const Trace trace(program, request, level);
      return program.Find<int32_t(int32_t, int32_t)>("main")
          ->Call(runs, static_cast<int32_t>(input), &request)
          .value();
    };
  };
  const std::vector<double> ns =
      Race({OnWeft(host, chain.text),
            OnWeft(host, absl::StrReplaceAll(chain.text, {{"tfrt.add", "bench.add"}})),
            traced(Trace::Level::kEverything), traced(Trace::Level::kPendingOnly)},
           rounds);
  Print("a plugin's kernel against a built-in one", ns[1] / ns[0], "x", "at most 1.5");
  Print("tracing, added to each kernel", (ns[2] - ns[0]) / 1000, "ns", "under 40");
  Print("noting what is pending, as --timeout does", (ns[3] - ns[0]) / 1000, "ns", "");
}

}  // namespace

void MeasureEmbedding(const std::string& plugin, int rounds) {
  PrintHeading();
  MeasureCalls(rounds);
  MeasureCostlyKernels(rounds);
  MeasureChains(plugin, rounds);
}

}  // namespace weft::bench
