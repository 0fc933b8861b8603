#ifndef WEFT_BENCHMARKS_ON_WEFT_H_
#define WEFT_BENCHMARKS_ON_WEFT_H_

#include <memory>
#include <string_view>

#include "weft/benchmarks/race.h"
#include "weft/compiler/compiler.h"
#include "weft/runtime.h"
#include "weft/test_kernels.h"

namespace weft::bench {

// Everything here throws StatusError on failure.
inline void Require(const Status& status) {
  if (!status.ok()) throw StatusError(status);
}

inline std::shared_ptr<HostContext> MakeHost(int threads) {
  auto host = std::make_shared<HostContext>(HostOptions{.threads = threads});
  Require(RegisterBasicKernels(host->kernels()));
  Require(RegisterTestKernels(host->kernels()));
  return host;
}

inline Program Load(const HostContext& host, std::string_view text) {
  return Program::Load(host, Compile({"benchmark.mlir", text}).value()).value();
}

// Runs the @main of a Shape's text.
inline Runner OnWeft(const std::shared_ptr<HostContext>& host, std::string_view text) {
  const auto main = Load(*host, text).Find<int32_t(int32_t, int32_t)>("main").value();
  return [host, main](int32_t runs, uint32_t input) {
    return main.Call(runs, static_cast<int32_t>(input)).value();
  };
}

}  // namespace weft::bench

#endif  // WEFT_BENCHMARKS_ON_WEFT_H_
