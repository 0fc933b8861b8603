// KernelRunner, with kernels that use the GPU.
#include <cstdint>
#include <string>

#include "weft/cpp_tests/gpu/fake/support.h"
#include "weft/kernel_runner_matchers.h"

namespace weft::gpu {
namespace {

using fake_cuda::Fake;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsNan;

constexpr const char* kSource = R"(
  extern "C" __global__ void twice(const float* x, float* y) {
    y[threadIdx.x] = 2 * x[threadIdx.x];
  }
  extern "C" __global__ void poke(char* bytes, long long offset) { bytes[offset] = 1; }
  extern "C" __global__ void crash() { __trap(); })";

DeviceTensor Twice(Stream stream, const Module& module, const DeviceTensor& x, int32_t threads) {
  const DeviceTensor y = stream.Allocate(x.dtype(), {4});
  stream.Launch(module, "twice", {.grid = 1, .block = threads}, x.data<float>(),
                y.mutable_data<float>());
  return y;
}

enum Target : int32_t { kAllocated, kWritable, kTemporary, kScratch };

std::pair<DeviceTensor, DeviceTensor> Poke(Stream stream, const Module& module,
                                           const DeviceTensor& x, int32_t target, int64_t offset) {
  const DeviceTensor writable = stream.Writable(x);
  const DeviceTensor allocated = stream.Allocate(WEFT_DTYPE_I8, {3});
  stream.Scratch(1);
  const std::array blocks = {allocated.mutable_data(), writable.mutable_data(),
                             stream.Allocate(WEFT_DTYPE_I8, {5}).mutable_data(),
                             stream.Scratch(100)};
  stream.Launch(module, "poke", {}, blocks[target], offset);
  return {allocated, writable};
}

Status RunPoke(Target target, int64_t offset) {
  KernelRunner runner("test.poke");
  runner.AddKernel<&Poke>().AddModuleArg(kSource);
  return runner.SetArgs(Tensor::Of<float>({2}, {1, 2}), int32_t{target}, offset).TryRun(2);
}

TEST(GpuRunnerTest, TakesAndGivesHostTensors) {
  WEFT_SKIP_WITHOUT_GPU();
  KernelRunner runner("test.twice");
  runner.AddKernel<&Twice>().AddModuleArg(kSource);
  runner.SetArgs(Tensor::Of<float>({4}, {1, 2, 3, 4}), 4);
  EXPECT_THAT(runner.RunAndGetResult<Tensor>(), TensorIs<float>({4}, ElementsAre(2, 4, 6, 8)));
  EXPECT_EQ(&runner.GetResultAt<Tensor>(0), &runner.GetResultAt<Tensor>(0));
  EXPECT_EQ(runner.GetResultAt<DeviceTensor>(0).shape(), Shape({4}));

  runner.GetArgAt<Tensor>(1).Elements<float>()[0] = 10;
  EXPECT_THAT(runner.RunAndGetResult<Tensor>(), TensorIs<float>({4}, ElementsAre(20, 4, 6, 8)));
  EXPECT_THAT(runner.FinishAndCheckLeaks(), IsOk());
}

TEST(GpuRunnerTest, UploadsOnlyWhereTheKernelTakesAGpuTensor) {
  WEFT_SKIP_WITHOUT_GPU();
  const Tensor tensor = Tensor::Of<int32_t>({2}, {1, 2});
  KernelRunner upload("weft_gpu.upload");
  EXPECT_EQ(upload.SetArgs(tensor).AddAttribute(0).RunAndGetResult<Tensor>(), tensor);

  KernelRunner any("test.any");
  any.AddKernel<[](AsyncValue value) { return value.Holds<Tensor>(); }>();
  EXPECT_TRUE(any.SetArgs(tensor).RunAndGetResult<bool>());
}

TEST(GpuRunnerTest, UploadsToTheModulesGpu) {
  WEFT_SKIP_WITHOUT_GPUS(2);
  KernelRunner runner("test.twice");
  runner.AddKernel<&Twice>().AddModuleArg(kSource, {}, 1).SetArgs(Tensor::Of<float>({1}, {1}), 1);
  EXPECT_EQ(runner.RunAndGetResult<DeviceTensor>().device(), 1);
}

TEST(GpuRunnerTest, ElementsThatAreNotWrittenShowEvenIfAnEarlierRunWroteThem) {
  WEFT_SKIP_WITHOUT_GPU();
  KernelRunner runner("test.twice");
  runner.AddKernel<&Twice>().AddModuleArg(kSource);
  runner.SetArgs(Tensor::Of<float>({4}, {1, 2, 3, 4}), 4).Run(1);
  runner.GetArgAt<int32_t>(2) = 3;
  EXPECT_THAT(runner.RunAndGetResult<Tensor>(),
              TensorIs<float>({4}, ElementsAre(2, 4, 6, IsNan())));
}

TEST(GpuRunnerTest, AnOverrunFailsTheRun) {
  WEFT_SKIP_WITHOUT_GPU();
  KernelRunner runner("test.twice");
  runner.AddKernel<&Twice>().AddModuleArg(kSource);
  runner.SetArgs(Tensor::Of<float>({6}, {1, 2, 3, 4, 5, 6}), 6);
  EXPECT_THAT(runner.TryRun(1),
              StatusIs(StatusCode::kOutOfRange,
                       "kernel 'test.twice' wrote outside result 0 (f32 with shape [4]), up to 8 "
                       "bytes past its end"));
  EXPECT_THROW(runner.Run(1), StatusError);
  runner.GetArgAt<int32_t>(2) = 4;
  EXPECT_THAT(runner.TryRun(1), IsOk());
}

TEST(GpuRunnerTest, AnOverrunSaysWhichBlockWhichSideAndHowFar) {
  WEFT_SKIP_WITHOUT_GPU();
  const auto outside = [](const std::string& text) {
    return StatusIs(StatusCode::kOutOfRange, EndsWith("wrote outside " + text));
  };
  EXPECT_THAT(RunPoke(kAllocated, 0), IsOk());
  EXPECT_THAT(RunPoke(kAllocated, 2), IsOk());
  EXPECT_THAT(RunPoke(kAllocated, 3),
              outside("result 0 (i8 with shape [3]), up to 1 byte past its end"));
  EXPECT_THAT(RunPoke(kWritable, -1),
              outside("result 1 (f32 with shape [2]), up to 1 byte before its start"));
  EXPECT_THAT(RunPoke(kTemporary, -4096),
              outside("temporary tensor 2 (5 bytes), at least 4096 bytes before its start"));
  EXPECT_THAT(RunPoke(kScratch, 199),
              outside("scratch block 1 (100 bytes), up to 100 bytes past its end"));
}

TEST(GpuRunnerTest, GuardsWhatALaunchWritesAndKeepsBlocksAligned) {
  WEFT_SKIP_WITHOUT_GPU();
  KernelRunner launch("weft_gpu.launch");
  launch.AddModuleArg(kSource).SetArgs(Tensor::Of<int8_t>({2}, {0, 0}), int64_t{2});
  launch.AddArrayAttribute<int64_t>({1, 1, 1, 1, 1, 1, 0}).AddStringAttribute("poke");
  EXPECT_THAT(launch.AddArrayAttribute<int32_t>({0}).TryRun(1),
              StatusIs(StatusCode::kOutOfRange, HasSubstr("result 0")));

  KernelRunner scratch("test.scratch");
  scratch.AddKernel<[](Stream stream) { return reinterpret_cast<uint64_t>(stream.Scratch(3)); }>();
  EXPECT_EQ(scratch.RunAndGetResult<uint64_t>() % 256, 0);
}

TEST(GpuRunnerTest, SourceThatDoesNotCompileFailsEveryRun) {
  WEFT_SKIP_WITHOUT_GPU();
  KernelRunner runner("test.twice");
  runner.AddKernel<&Twice>().AddModuleArg("#if MODE == 2\n#error two\n#endif", {"-DMODE=2"});
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kInvalidArgument,
                                         AllOf(HasSubstr("source.cu(2)"), HasSubstr("two"))));
}

TEST(GpuRunnerTest, ALateFaultFailsTheRunOnABorrowedHost) {
  WEFT_SKIP_WITHOUT_GPU();
  fake_cuda::InFreshProcess([] {
    const HostContext host({.on_diagnostic = [](const Status& /*error*/) {}});
    ASSERT_THAT(RegisterGpuKernels(host.kernels()), IsOk());
    KernelRunner runner("test.crash", &host);
    runner.AddKernel<[](Stream stream, const Module& module) {
      stream.Launch(module, "crash", {});
      return true;
    }>();
    EXPECT_THAT(runner.AddModuleArg(kSource).TryRun(1),
                StatusIs(StatusCode::kInternal, AllOf(HasSubstr("'test.crash' failed on the GPU"),
                                                      HasSubstr("CUDA_ERROR_"))));
    EXPECT_EQ(KernelRunner("tfrt.add.i32").SetArgs(1, 2).RunAndGetResult<int32_t>(), 3);
  });
}

TEST(GpuRunnerTest, ABenchmarkUploadsOnceUsesNoGuardsAndWaitsForEachCall) {
  WEFT_SKIP_WITHOUT_FAKE();
  KernelRunner runner("test.twice");
  runner.AddKernel<&Twice>().AddModuleArg(kSource).SetArgs(Tensor::Of<float>({1}, {1}), 1);
  Fake().RecordOperations();
  int calls = 0;
  const auto keep_running = [&] {
    const auto query = reinterpret_cast<decltype(&cuStreamQuery)>(
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuStreamQuery"));
    EXPECT_EQ(query(Fake().Operations().back().stream), CUDA_SUCCESS);
    return calls++ < 20;
  };
  EXPECT_THAT(runner.RunWhile(keep_running), IsOk());
  EXPECT_EQ(Fake().CallCount("cuLaunchKernel"), 21);
  EXPECT_EQ(Fake().CallCount("cuMemcpyHtoDAsync"), 1);
  EXPECT_EQ(Fake().CallCount("cuMemsetD8Async"), 0);
}

}  // namespace
}  // namespace weft::gpu
