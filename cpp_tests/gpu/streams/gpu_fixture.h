#ifndef WEFT_CPP_TESTS_GPU_STREAMS_GPU_FIXTURE_H_
#define WEFT_CPP_TESTS_GPU_STREAMS_GPU_FIXTURE_H_

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "weft/cpp_tests/executor/executor_fixture.h"
#include "weft/cpp_tests/gpu/fake/support.h"
#include "weft/gpu.h"

namespace weft::test {

using fake_cuda::Fake;
using gpu::DeviceTensor;
using Ints = std::vector<int32_t>;
using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

inline const std::string kGpuTensor = "!weft_gpu.tensor";
inline const std::string kHostTensor = "!tfrt_tensor.tensor";

// Adds weft_gpu.* ops to a function. Launches have one block of kWidth threads, one an element.
class GpuOps {
 public:
  static constexpr int32_t kWidth = 4;

  GpuOps(ProgramBuilder& program, Body& body) : program(program), body(body) {}

  // Each sets the module of later launches. By default it has the kernels that are used below.
  ValueId Module(int device = 0, const char* source = nullptr);
  void UseModule(ValueId module) { module_ = module; }
  ValueId Allocate(std::vector<int64_t> shape = {kWidth}, DType dtype = WEFT_DTYPE_I32,
                   int device = 0, const Values& extents = {});
  ValueId Fill(ValueId tensor, ValueId scalar) { return Op("weft_gpu.fill", {tensor, scalar}); }
  ValueId Filled(int32_t value) { return Fill(Allocate(), body.Constant(value)); }
  ValueId Copy(ValueId from, ValueId to) { return Op("weft_gpu.copy", {from, to}); }
  ValueId Upload(ValueId tensor, int device = 0);
  ValueId Download(ValueId tensor) { return body.Op1("weft_gpu.download", {tensor}, kHostTensor); }
  ValueId Wait(ValueId tensor) { return body.Op1("weft_gpu.wait", {tensor}, kChain); }

  Values Launch(const std::string& kernel, const Values& operands, std::vector<int32_t> writes,
                std::vector<int64_t> config = {1, 1, 1, kWidth, 1, 1, 0});
  // x + amount, written over x.
  ValueId Add(ValueId x, ValueId amount) { return Launch("add", {amount, x}, {1})[0]; }
  // `count` of those.
  ValueId AddRepeatedly(ValueId x, ValueId amount, int count);
  // 3a + b, written to a new tensor.
  ValueId Combine(ValueId a, ValueId b) { return Launch("combine", {a, b, Allocate()}, {2})[0]; }

  ValueId Op(const std::string& name, const Values& operands, const Attributes& attributes = {}) {
    return body.Op1(name, operands, kGpuTensor, attributes);
  }

  ProgramBuilder& program;
  Body& body;

 private:
  template <typename T>
  AttributeId Array(const std::vector<T>& values);
  AttributeId String(std::string text);

  std::optional<ValueId> module_;
};

Tensor HostTensor(const Ints& values);
DeviceTensor OnGpu(const Ints& values, int device = 0);
// The elements of a host or GPU tensor. They throw if it has failed.
Ints Read(const DeviceTensor& tensor);
Ints Read(const AsyncValue& tensor);
gpu::DeviceUsage Usage();
// Once no host is left: all memory, graphs and modules must have come back.
void ExpectNothingLeftOnGpus();

// Skips without a GPU. At the end it checks that all device memory and all graphs have come back.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  void Restart(HostOptions options);
  HostContext& host() { return *host_; }
  std::vector<std::string> TakeDiagnostics();

  template <auto kFunction>
  void Register(const char* name, uint32_t traits = 0) {
    ASSERT_EQ(host().kernels().Add<kFunction>(name, {.traits = traits}).ToString(), "OK");
  }

  Result<Program> Load(const Types& arguments, const std::function<Values(GpuOps&)>& fill);
  Function Main(const Types& arguments, const std::function<Values(GpuOps&)>& fill) {
    return Load(arguments, fill)->Find("main").value();
  }

  template <typename... Args>
  static std::vector<AsyncValue> Call(const Function& function, Args... arguments) {
    return function.Call(std::vector<AsyncValue>{MakeValue<Args>(std::move(arguments))...}).value();
  }
  // For a function with no arguments.
  std::vector<AsyncValue> Run(const std::function<Values(GpuOps&)>& fill) {
    return Call(Main({}, fill));
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> diagnostics_;
  std::optional<HostContext> host_;
};

}  // namespace weft::test

#endif  // WEFT_CPP_TESTS_GPU_STREAMS_GPU_FIXTURE_H_
