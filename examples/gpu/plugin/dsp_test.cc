// Tests the plugin as it ships. Its kernels run only on a real GPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <numeric>
#include <vector>

#include "weft/cpp_tests/gpu/fake/control.h"
#include "weft/kernel_runner.h"
#include "weft/kernel_runner_matchers.h"

namespace dsp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using weft::KernelRunner;
using weft::StatusCode;
using weft::StatusIs;
using weft::Tensor;
using weft::TensorIs;

constexpr const char* kPlugin = "examples/gpu/plugin/libdsp.so";

class DspTest : public testing::Test {
 protected:
  void SetUp() override {
    if (weft::fake_cuda::FindControl() != nullptr)
      GTEST_SKIP() << "the CUDA runtime that nvcc links in cannot run on the fake driver";
  }
};

TEST_F(DspTest, Scales) {
  WEFT_SKIP_WITHOUT_GPU();
  KernelRunner runner("dsp.scale");
  runner.AddPlugin(kPlugin).SetArgs(Tensor::Of<float>({3}, {1, 2, 3}), 2.0F);
  EXPECT_THAT(runner.RunAndGetResult<Tensor>(), TensorIs<float>({3}, ElementsAre(2, 4, 6)));

  runner.GetArgAt<Tensor>(0) = Tensor::Of<float>({0}, {});
  EXPECT_THAT(runner.RunAndGetResult<Tensor>(), TensorIs<float>({0}, IsEmpty()));
}

TEST_F(DspTest, SumsAcrossManyBlocks) {
  WEFT_SKIP_WITHOUT_GPU();
  constexpr int64_t kCount = 100'001;
  std::vector<float> sums(kCount);
  std::iota(sums.begin(), sums.end(), 1.0F);
  KernelRunner runner("dsp.running_sum");
  runner.AddPlugin(kPlugin).SetArgs(Tensor::Of<float>({kCount}, std::vector<float>(kCount, 1)));
  EXPECT_THAT(runner.RunAndGetResult<Tensor>(), TensorIs<float>({kCount}, sums));
}

TEST_F(DspTest, RefusesOtherElementTypes) {
  WEFT_SKIP_WITHOUT_GPU();
  KernelRunner runner("dsp.scale");
  runner.AddPlugin(kPlugin).SetArgs(Tensor::Of<int32_t>({1}, {1}), 2.0F);
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kInvalidArgument, HasSubstr("tensor of f32")));
}

TEST(DspLoadTest, IsCheckedWithOrWithoutAGpu) {
  KernelRunner runner("dsp.scale");
  runner.AddPlugin(kPlugin).SetArgs(1.0F, 2.0F);
  EXPECT_THAT(runner.TryRun(1),
              StatusIs(StatusCode::kInvalidArgument, HasSubstr("must be !weft_gpu.tensor")));
}

TEST(DspLoadTest, WithoutAGpuARunSaysWhy) {
  const weft::Status missing = weft::gpu::ListDevices().status();
  if (missing.ok()) GTEST_SKIP() << "there is a GPU";
  KernelRunner runner("dsp.running_sum");
  runner.AddPlugin(kPlugin).SetArgs(Tensor::Of<float>({1}, {1}));
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kUnavailable, HasSubstr("CUDA")));

  // With nothing to upload, the error comes through the plugin's own code.
  KernelRunner direct("dsp.running_sum");
  direct.AddPlugin(kPlugin).SetArgs(weft::gpu::DeviceTensor());
  EXPECT_THAT(direct.TryRun(1), StatusIs(StatusCode::kInvalidArgument, HasSubstr("is not set")));
}

}  // namespace
}  // namespace dsp
