// Times a kernel with Google Benchmark, which the includer supplies:
//
//   WEFT_BENCHMARK_KERNEL(Add, weft::KernelRunner("tfrt.add.i32").SetArgs(1, 2));
#ifndef WEFT_KERNEL_RUNNER_BENCHMARK_H_
#define WEFT_KERNEL_RUNNER_BENCHMARK_H_

#include <benchmark/benchmark.h>

#include "weft/kernel_runner.h"  // IWYU pragma: export

namespace weft {

// An iteration is one call of the runner's program. A failure skips the benchmark with its message.
inline void BenchmarkKernel(benchmark::State& state, KernelRunner& runner) {
  const Status status = runner.RunWhile([&state] { return state.KeepRunning(); });
  if (!status.ok()) state.SkipWithError(status.ToString().c_str());
}
inline void BenchmarkKernel(benchmark::State& state, KernelRunner&& runner) {
  BenchmarkKernel(state, runner);
}

}  // namespace weft

// Defines and registers the benchmark `name`, on wall time, since other threads may do the work.
// The runner's expression may use `state`, and options may follow, as in `...)->Range(1, 64);`.
#define WEFT_BENCHMARK_KERNEL(name, ...)                                                       \
  static void name(::benchmark::State& state) { ::weft::BenchmarkKernel(state, __VA_ARGS__); } \
  BENCHMARK(name)->UseRealTime()

#endif  // WEFT_KERNEL_RUNNER_BENCHMARK_H_
