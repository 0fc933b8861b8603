// The other tests prove something only if the fake notices when weft orders too little. These make
// it do so, by keeping a wait from the driver or by telling weft that work has finished.
#include "weft/cpp_tests/gpu/streams/gpu_fixture.h"
#include "weft/gpu/driver/driver.h"

namespace weft::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using Violations = std::vector<std::string>;

constexpr uint64_t kAll = UINT64_MAX;

// For work that weft wrongly believes to have finished.
void SynchronizeContext() {
  decltype(&cuCtxSynchronize) synchronize = nullptr;
  gpu::Library("libcuda.so.1", "the CUDA driver").Find("cuCtxSynchronize", synchronize);
  EXPECT_EQ(synchronize(), CUDA_SUCCESS);
}

class TeethTest : public GpuTest {
 protected:
  void SetUp() override {
    WEFT_SKIP_WITHOUT_FAKE();
    GpuTest::SetUp();
  }

  // Two readers of one tensor, and their join. Its argument is the module.
  Function Diamond() {
    return Main({"!weft_gpu.module"}, [](GpuOps& ops) {
      ops.UseModule(0);
      const ValueId x = ops.Filled(1);
      return Values{ops.Combine(ops.Combine(x, x), ops.Combine(x, x))};
    });
  }
  gpu::Module LoadModule() {
    return Run([](GpuOps& ops) { return Values{ops.Module()}; })[0].Get<gpu::Module>();
  }

  // Lets all work end, and starts afresh.
  Violations Settle() {
    Fake().Reset();
    host().Quiesce();
    Violations violations = Fake().TakeViolations();
    EXPECT_EQ(gpu::TrimMemory().ToString(), "OK");
    return violations;
  }
};

TEST_F(TeethTest, RemovingAnyOneEventWaitIsCaught) {
  const gpu::Module module = LoadModule();
  // With nothing finished, only those waits order the work. Each is a first call, so no graph runs.
  const auto call = [&] {
    Fake().Pause();
    Call(Diamond(), module);
  };
  Settle();
  call();
  const uint64_t waits = Fake().CallCount("cuStreamWaitEvent");
  ASSERT_THAT(Settle(), IsEmpty());

  Violations all;
  for (uint64_t nth = 1; nth <= waits; ++nth) {
    Fake().DropWaits(nth);
    call();
    const Violations violations = Settle();
    EXPECT_FALSE(violations.empty()) << "wait " << nth << " of " << waits;
    all.insert(all.end(), violations.begin(), violations.end());
  }
  EXPECT_THAT(all, Contains(HasSubstr("race")));
  EXPECT_THAT(all, Contains(HasSubstr("not ordered after its allocation")));
}

TEST_F(TeethTest, RemovingAGraphsEdgeIsCaught) {
  const gpu::Module module = LoadModule();
  const Function diamond = Diamond();
  const uint64_t replays = Usage().graphs_replayed;
  Call(diamond, module);
  host().Quiesce();
  // The first joins a second stream to the capture, and the second makes it wait for the tensor.
  Fake().DropWaits(2);
  Call(diamond, module);
  ASSERT_EQ(Usage().graphs_replayed, replays + 1);
  EXPECT_THAT(Settle(), Contains(HasSubstr("in a graph")));
}

TEST_F(TeethTest, FreeingABlockUnderItsReaderIsCaught) {
  const gpu::Module module = LoadModule();
  Fake().Pause();
  Call(Diamond(), module);
  Fake().DropWaits(1, kAll);
  // Its frees are queued, and then it blocks.
  const std::jthread trimmer([] { EXPECT_EQ(gpu::TrimMemory().ToString(), "OK"); });
  ASSERT_TRUE(Eventually([] { return Fake().CallCount("cuStreamSynchronize") != 0; }));
  EXPECT_THAT(Settle(), Contains(HasSubstr("cuMemFreeAsync")));
}

TEST_F(TeethTest, ReusingABlockUnderItsReaderIsCaught) {
  CUstream stream = nullptr;
  std::optional<DeviceTensor> tensor = OnGpu({1, 2, 3, 4});
  const DeviceTensor other = OnGpu({0, 0, 0, 0});
  ASSERT_EQ(gpu::driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
  // The loans end too soon: before the copy is queued.
  const auto address = [&](const DeviceTensor& lent) {
    return reinterpret_cast<CUdeviceptr>(gpu::Lend(lent, stream)->get());
  };
  ASSERT_EQ(gpu::driver.cuMemcpyDtoDAsync(address(other), address(*tensor), 16, stream),
            CUDA_SUCCESS);
  const gpu::DeviceUsage usage = Usage();
  ASSERT_EQ(gpu::SetMemoryLimit(usage.bytes_in_use).ToString(), "OK");
  tensor.reset();
  OnGpu({5, 6, 7, 8});
  ASSERT_EQ(gpu::SetMemoryLimit(usage.byte_limit).ToString(), "OK");
  EXPECT_THAT(Fake().TakeViolations(), Contains(HasSubstr("race")));
  EXPECT_EQ(gpu::driver.cuStreamSynchronize(stream), CUDA_SUCCESS);
}

TEST_F(TeethTest, ReusingStagingMemoryUnderItsCopyIsCaught) {
  const Function upload = Main({kHostTensor}, [](GpuOps& ops) { return Values{ops.Upload(0)}; });
  Fake().Pause();
  Fake().FailCalls("cuEventQuery", CUDA_SUCCESS, 1, kAll);
  for (const int32_t number : {1, 2}) {
    Call(upload, HostTensor({number}));
    host().Quiesce();
  }
  Fake().Reset();
  SynchronizeContext();
  EXPECT_THAT(Settle(), Contains(HasSubstr("the host changed")));
}

TEST_F(TeethTest, UnloadingAModuleUnderItsKernelIsCaught) {
  {
    const gpu::Module module = LoadModule();
    Fake().Pause();
    Fake().FailCalls("cuEventQuery", CUDA_SUCCESS, 1, kAll);
    Call(Diamond(), module);
    host().Quiesce();
  }
  ASSERT_TRUE(Eventually([] { return Fake().Live().modules == 0; }));
  Fake().Reset();
  SynchronizeContext();
  EXPECT_THAT(Settle(), Contains(HasSubstr("cuModuleUnload")));
}

}  // namespace
}  // namespace weft::test
