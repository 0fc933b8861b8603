// A fault ends a GPU's use in its process, so each test has a process of its own.
#include "weft/cpp_tests/gpu/streams/gpu_fixture.h"

namespace weft::test {
namespace {

using fake_cuda::InFreshProcess;
using testing::HasSubstr;

using FaultTest = GpuTest;

auto IsTheFault() {
  return FailsWith(StatusCode::kInternal, "work on GPU 0 failed with CUDA_ERROR_");
}

ValueId Crashed(GpuOps& ops) { return ops.Launch("crash", {ops.Filled(1)}, {0})[0]; }

TEST_F(FaultTest, FailsWhatDependsOnItAndAllLaterGpuWork) {
  InFreshProcess([&] {
    const DeviceTensor earlier = OnGpu({1, 2, 3, 4});
    const auto results = Run([](GpuOps& ops) {
      const ValueId x = ops.AddRepeatedly(Crashed(ops), ops.body.Constant(1), 5);
      return Values{ops.Download(x), ops.Wait(x), ops.body.Constant(7)};
    });
    EXPECT_THAT(results[0], IsTheFault());
    EXPECT_THAT(results[1], IsTheFault());
    EXPECT_EQ(results[2].Get<int32_t>(), 7);
    EXPECT_TRUE(host().Quiesce(Patience()));
    EXPECT_THAT(Run([](GpuOps& ops) { return Values{ops.Filled(1)}; })[0], IsTheFault());
    EXPECT_THAT(gpu::Download(earlier), IsTheFault());
    EXPECT_THAT(gpu::Lend(earlier, nullptr), IsTheFault());
    EXPECT_THAT(gpu::Upload(HostTensor({1})), IsTheFault());
  });
}

TEST_F(FaultTest, IsReportedAtTheRunsEndIfNoOpMetIt) {
  InFreshProcess([&] {
    const auto results = Run([](GpuOps& ops) { return Values{Crashed(ops)}; });
    EXPECT_THAT(TakeDiagnostics(), ElementsAre(HasSubstr("work on GPU 0 failed")));
    EXPECT_THAT(MakeError(gpu::Wait(results[0].Get<DeviceTensor>())), IsTheFault());
  });
}

TEST_F(FaultTest, IsReportedIfItHitsAnUploadWhoseResultWasReady) {
  WEFT_SKIP_WITHOUT_FAKE();
  InFreshProcess([&] {
    const Function upload = Main({kHostTensor}, [](GpuOps& ops) { return Values{ops.Upload(0)}; });
    Fake().Pause();
    EXPECT_TRUE(Call(upload, HostTensor({1}))[0].status().ok());
    Fake().Fault(0, CUDA_ERROR_ECC_UNCORRECTABLE);
    Fake().Resume();
    EXPECT_THAT(TakeDiagnostics(), ElementsAre(HasSubstr("work on GPU 0 failed")));
  });
}

TEST_F(FaultTest, DuringALoanKeepsNoMemory) {
  InFreshProcess([&] {
    auto lent = *gpu::Lend(OnGpu({1, 2, 3, 4}), nullptr);
    Run([](GpuOps& ops) { return Values{Crashed(ops)}; });
    EXPECT_THAT(TakeDiagnostics(), ElementsAre(HasSubstr("work on GPU 0 failed")));
    EXPECT_GT(Usage().bytes_in_use, 0);
    lent = nullptr;
    EXPECT_EQ(Usage().bytes_in_use, 0);
  });
}

TEST_F(FaultTest, ReachesAGpuThatWasGivenItsData) {
  WEFT_SKIP_WITHOUT_GPUS(2);
  InFreshProcess([&] {
    const auto results = Run([](GpuOps& ops) {
      return Values{ops.Download(ops.Copy(Crashed(ops), ops.Allocate({4}, WEFT_DTYPE_I32, 1)))};
    });
    EXPECT_THAT(results[0], IsTheFault());
  });
}

TEST_F(FaultTest, EndsALargeUploadAndAReplay) {
  WEFT_SKIP_WITHOUT_FAKE();
  InFreshProcess([&] {
    const Function replayed = Main({"i32"}, [](GpuOps& ops) {
      return Values{ops.Download(ops.AddRepeatedly(ops.Filled(0), 0, 5))};
    });
    for (int call = 0; call < 4; ++call) Call(replayed, 1);
    const Function upload = Main({kHostTensor}, [](GpuOps& ops) { return Values{ops.Upload(0)}; });
    Fake().Pause();
    const auto results =
        *upload.Start(std::array<AsyncValue, 1>{MakeValue<Tensor>(HostTensor(Ints(8 << 20)))});
    ASSERT_TRUE(Eventually([] { return Fake().CallCount("cuMemcpyHtoDAsync") != 0; }));
    Fake().Fault(0, CUDA_ERROR_ECC_UNCORRECTABLE);
    Fake().Resume();
    host().Await(results[0]);
    EXPECT_THAT(results[0], IsTheFault());
    EXPECT_THAT(Call(replayed, 1)[0], IsTheFault());
    EXPECT_TRUE(host().Quiesce(Patience()));
  });
}

}  // namespace
}  // namespace weft::test
