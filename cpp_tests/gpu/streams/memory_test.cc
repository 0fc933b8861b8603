// Copies to and from the host, and the allocator.
#include <numeric>

#include "weft/cpp_tests/gpu/streams/gpu_fixture.h"

namespace weft::test {
namespace {

constexpr int64_t kMiB = 1 << 20;

Tensor Counting(Tensor tensor) {
  std::iota(tensor.Elements<int32_t>().begin(), tensor.Elements<int32_t>().end(), 7);
  return tensor;
}

using TransferTest = GpuTest;

TEST_F(TransferTest, RoundTripsEverySizeFromEitherKindOfMemory) {
  for (const int threads : {1, 3}) {
    Restart({.threads = threads});
    const Function main =
        Main({kHostTensor}, [](GpuOps& ops) { return Values{ops.Download(ops.Upload(0))}; });
    for (const int64_t count : {int64_t{1}, kMiB / 16, kMiB / 2, (kMiB / 2) + 1, (7 * kMiB) + 3}) {
      for (const Tensor& tensor : {Counting(HostTensor(Ints(count))),
                                   Counting(*gpu::AllocatePinned(WEFT_DTYPE_I32, {count}))})
        EXPECT_EQ(Call(main, tensor)[0].Get<Tensor>(), tensor);
    }
  }
}

TEST_F(TransferTest, TheSourceMayChangeOnceTheUploadIsReady) {
  const Function main = Main({kHostTensor}, [](GpuOps& ops) { return Values{ops.Upload(0)}; });
  for (const int64_t count : {int64_t{4}, kMiB}) {
    for (const Tensor& tensor : {Counting(HostTensor(Ints(count))),
                                 Counting(*gpu::AllocatePinned(WEFT_DTYPE_I32, {count}))}) {
      const AsyncValue uploaded = Call(main, tensor)[0];
      std::ranges::fill(tensor.Elements<int32_t>(), 0);
      EXPECT_EQ(*gpu::Download(uploaded.Get<DeviceTensor>()), Counting(tensor));
    }
  }
}

TEST_F(TransferTest, PageLockedMemoryTakesOneCopyAndOtherMemoryBoundedStaging) {
  WEFT_SKIP_WITHOUT_FAKE();
  const Function main = Main({kHostTensor}, [](GpuOps& ops) { return Values{ops.Upload(0)}; });
  Call(main, HostTensor(Ints(16 * kMiB)));
  EXPECT_LE(Fake().Live().pinned_bytes, 24 * kMiB);
  Fake().Reset();
  Call(main, Counting(*gpu::AllocatePinned(WEFT_DTYPE_I32, {4 * kMiB})));
  EXPECT_EQ(Fake().CallCount("cuMemcpyHtoDAsync"), 1);
}

TEST_F(TransferTest, AFailedChunkFailsTheCopyOnce) {
  WEFT_SKIP_WITHOUT_FAKE();
  const Function main = Main({kHostTensor}, [](GpuOps& ops) { return Values{ops.Upload(0)}; });
  Fake().FailCalls("cuMemHostAlloc", CUDA_ERROR_OUT_OF_MEMORY, 3);
  EXPECT_THAT(Call(main, HostTensor(Ints(4 * kMiB)))[0],
              FailsWith(StatusCode::kResourceExhausted, "cuMemHostAlloc"));
  EXPECT_EQ(TakeDiagnostics().size(), 1);
  EXPECT_TRUE(Call(main, HostTensor(Ints(4 * kMiB)))[0].status().ok());
}

TEST_F(TransferTest, StringsCannotBeUploaded) {
  const Function main = Main({kHostTensor}, [](GpuOps& ops) { return Values{ops.Upload(0)}; });
  EXPECT_THAT(Call(main, Tensor::Of<std::string>({1}, {"text"}))[0],
              FailsWith(StatusCode::kInvalidArgument, "only scalars"));
}

class OutOfMemoryTest : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped()) limit_ = Usage().byte_limit;
  }
  void TearDown() override {
    if (IsSkipped()) return;
    EXPECT_TRUE(gpu::SetMemoryLimit(limit_).ok());
    GpuTest::TearDown();
  }

  // Gives a tensor with as many elements as its argument says.
  Function Filler() {
    return Main({"i64"}, [](GpuOps& ops) {
      return Values{ops.Fill(ops.Allocate({-1}, WEFT_DTYPE_I32, 0, {0}), ops.body.Constant(3))};
    });
  }

 private:
  size_t limit_ = 0;
};

TEST_F(OutOfMemoryTest, FailsThatCallAlone) {
  ASSERT_TRUE(gpu::SetMemoryLimit(8 * kMiB).ok());
  const Function fill = Filler();
  const auto exhausted = FailsWith(StatusCode::kResourceExhausted, "GPU 0 is out of memory");
  EXPECT_THAT(Call(fill, int64_t{1} << 50)[0], exhausted);
  AsyncValue held = Call(fill, kMiB + (kMiB / 2))[0];
  EXPECT_THAT(Call(fill, kMiB)[0], exhausted);
  EXPECT_THAT(Read(Call(fill, int64_t{2})[0]), ElementsAre(3, 3));
  held = {};
  EXPECT_TRUE(Call(fill, 2 * kMiB)[0].status().ok());
  EXPECT_LE(Usage().bytes_in_use + Usage().bytes_cached, 8 * kMiB);
}

TEST_F(OutOfMemoryTest, TheDriversRefusalIsMetByReleasingFreeBlocks) {
  WEFT_SKIP_WITHOUT_FAKE();
  const size_t size = Fake().SetMemorySize(0, 8 * kMiB);
  const Function fill = Filler();
  for (const int64_t count : {kMiB, kMiB + (kMiB / 2), kMiB})
    EXPECT_TRUE(Call(fill, count)[0].status().ok());
  EXPECT_THAT(Fake().BlockingCalls(), IsEmpty());
  EXPECT_THAT(Call(fill, 4 * kMiB)[0], FailsWith(StatusCode::kResourceExhausted, "GPU 0"));

  // A driver that has the memory only once its frees have happened.
  EXPECT_TRUE(Call(fill, kMiB)[0].status().ok());
  Fake().FailCalls("cuMemAllocFromPoolAsync", CUDA_ERROR_OUT_OF_MEMORY, 1, 3);
  EXPECT_TRUE(Call(fill, kMiB / 2)[0].status().ok());
  Fake().SetMemorySize(0, size);
}

TEST_F(OutOfMemoryTest, KeptGraphsHaveAQuarterOfTheLimitAndGiveWay) {
  ASSERT_TRUE(gpu::SetMemoryLimit(32 * kMiB).ok());
  const Function replayed = Main({"i64", "i32"}, [](GpuOps& ops) {
    ValueId x = ops.Allocate({-1}, WEFT_DTYPE_I32, 0, {0});
    for (int i = 0; i < 3; ++i) x = ops.Fill(x, 1);
    return Values{x};
  });
  for (const int32_t value : {1, 1, 2, 2, 3, 3}) Call(replayed, kMiB + (kMiB / 2), value);
  ASSERT_EQ(Usage().bytes_in_use, 6 * kMiB);
  for (int call = 0; call < 3; ++call) Call(replayed, 3 * kMiB, 1);
  ASSERT_EQ(Usage().bytes_in_use, 6 * kMiB);
  EXPECT_TRUE(Call(Filler(), 7 * kMiB)[0].status().ok());
}

using AllocatorTest = GpuTest;

TEST_F(AllocatorTest, ALongChainThatRunsAheadOfTheGpuReusesItsBlocks) {
  const Function main = Main({"i32"}, [](GpuOps& ops) {
    ValueId x = ops.Filled(0);
    for (int i = 0; i < 500; ++i) x = ops.Combine(ops.Fill(ops.Allocate(), 0), x);
    return Values{x};
  });
  EXPECT_THAT(Read(Call(main, 1)[0]), Each(1500));
  // The fills need no module, so they all run first.
  const size_t first = Usage().bytes_cached;
  EXPECT_LE(first, 510 * 512);
  for (int amount = 2; amount < 6; ++amount) Call(main, amount);
  EXPECT_LE(Usage().bytes_cached, first + (32 * 512));
}

TEST_F(AllocatorTest, SizesThatNoLongerComeUpAreReleased) {
  const Function fill = Main({"i64", "i8"}, [](GpuOps& ops) {
    return Values{ops.Fill(ops.Allocate({-1}, WEFT_DTYPE_I8, 0, {0}), 1)};
  });
  for (int64_t size = 40; size < 60; size += 2) {
    EXPECT_TRUE(Call(fill, size * kMiB, int8_t{1})[0].status().ok());
    host().Quiesce();
  }
  EXPECT_LE(Usage().bytes_cached, (256 + 60) * kMiB);
}

}  // namespace
}  // namespace weft::test
