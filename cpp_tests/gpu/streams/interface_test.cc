// What authors and embedders can do through weft/gpu.h.
#include <atomic>

#include "weft/cpp_tests/gpu/streams/gpu_fixture.h"
#include "weft/gpu/driver/driver.h"

namespace weft::test {
namespace {

using gpu::driver;
using AuthorTest = GpuTest;

TEST_F(AuthorTest, AKernelHasScratchAndSeveralResults) {
  Register<[](gpu::Stream stream, const gpu::Module& module, const DeviceTensor& x) {
    void* reversed = stream.Scratch(x.byte_size());
    DeviceTensor doubled = stream.Allocate(x.dtype(), x.shape());
    DeviceTensor negated = stream.Allocate(x.dtype(), x.shape());
    stream.Launch(module, "reverse", {1, 4}, x.data<int32_t>(), reversed);
    stream.Launch(module, "split", {1, 4}, reversed, doubled.mutable_data(),
                  negated.mutable_data());
    return std::pair(doubled, negated);
  }>("test.split");
  const Function main = Main({kGpuTensor}, [](GpuOps& ops) {
    return ops.body.Op("test.split", {ops.Module(), 0}, {kGpuTensor, kGpuTensor});
  });
  const auto results = Call(main, OnGpu({1, 2, 3, 4}));
  EXPECT_THAT(Read(results[0]), ElementsAre(8, 6, 4, 2));
  EXPECT_THAT(Read(results[1]), ElementsAre(-4, -3, -2, -1));
}

TEST_F(AuthorTest, WritableIsTheOperandOnlyForItsLastReader) {
  Register<[](gpu::Stream stream, const DeviceTensor& x) {
    const void* before = x.data();
    return stream.Writable(x).mutable_data() == before;
  }>("test.in_place");
  const auto results = Run([](GpuOps& ops) {
    const ValueId x = ops.Filled(1);
    const ValueId first = ops.body.Op1("test.in_place", {x}, "i1");
    return Values{first, ops.body.Op1("test.in_place", {x}, "i1")};
  });
  EXPECT_FALSE(results[0].Get<bool>());
  EXPECT_TRUE(results[1].Get<bool>());
}

TEST_F(AuthorTest, MisuseIsAnError) {
  Register<[](gpu::Stream, const DeviceTensor& x) { return x.mutable_data() != nullptr; }>(
      "test.a");
  Register<[](gpu::Stream, const DeviceTensor& x) { return x.data<float>() != nullptr; }>("test.b");
  Register<[](const DeviceTensor& x) { return x.data() != nullptr; }>("test.c");
  Register<[](gpu::Stream, const DeviceTensor&) { return DeviceTensor().data() != nullptr; }>(
      "test.d");
  const auto results = Run([](GpuOps& ops) {
    Values values;
    for (const char* kernel : {"test.a", "test.b", "test.c", "test.d"})
      values.push_back(ops.body.Op1(kernel, {ops.Filled(1)}, "i1"));
    return values;
  });
  EXPECT_THAT(results[0], FailsWith(StatusCode::kFailedPrecondition, "Stream::Writable"));
  EXPECT_THAT(results[1], FailsWith(StatusCode::kInvalidArgument, "expected a tensor of f32"));
  EXPECT_THAT(results[2], FailsWith(StatusCode::kFailedPrecondition, "has a gpu::Stream"));
  EXPECT_THAT(results[3], FailsWith(StatusCode::kInvalidArgument, "not set"));
}

TEST_F(AuthorTest, ATensorHandedOverBeforeItsKernelReturnsIsStillOrdered) {
  static std::thread reader;
  static Ints seen;
  Register<[](gpu::Stream stream) {
    const DeviceTensor x = stream.Allocate(WEFT_DTYPE_I32, {4});
    reader = std::thread([x] { seen = Read(x); });
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    const auto address = reinterpret_cast<CUdeviceptr>(x.mutable_data());
    stream.Check(driver.cuMemsetD32Async(address, 6, 4, stream), "cuMemsetD32Async");
  }>("test.hand_over");
  Run([](GpuOps& ops) { return ops.body.Op("test.hand_over", {}, {}); });
  reader.join();
  EXPECT_THAT(seen, ElementsAre(6, 6, 6, 6));
}

TEST(GpuKernelsTest, AStreamNeedsThemRegistered) {
  const HostContext host({.on_diagnostic = [](const Status&) {}});
  ASSERT_TRUE(host.kernels().Add<[](gpu::Stream) { return 1; }>("test.k").ok());
  ProgramBuilder program;
  program.Function("main", {}, [](Body& body) { return body.Op("test.k", {}, {"i32"}); });
  EXPECT_THAT(program.Load(host)->Call<int32_t>("main"),
              FailsWith(StatusCode::kFailedPrecondition, "RegisterGpuKernels"));
}

// It has a stream and 16 bytes of its own, as an embedder would.
class EmbedderTest : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped()) return;
    const gpu::Library library("libcuda.so.1", "the driver");
    library.Find("cuMemAlloc_v2", allocate_);
    library.Find("cuMemFree_v2", free_);
    CUcontext context = nullptr;
    gpu::LoadDriver();
    ASSERT_EQ(driver.cuDevicePrimaryCtxRetain(&context, 0), CUDA_SUCCESS);
    ASSERT_EQ(driver.cuCtxSetCurrent(context), CUDA_SUCCESS);
    ASSERT_EQ(driver.cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
    ASSERT_EQ(allocate_(&memory_, 16), CUDA_SUCCESS);
  }
  void TearDown() override {
    if (!IsSkipped()) {
      host().Quiesce();
      driver.cuStreamSynchronize(stream_);
      driver.cuStreamDestroy(stream_);
      free_(memory_);
    }
    GpuTest::TearDown();
  }

  void Set(int32_t value) { driver.cuMemsetD32Async(memory_, value, 4, stream_); }
  Ints Get() {
    Ints values(4);
    driver.cuMemcpyDtoHAsync(values.data(), memory_, 16, stream_);
    driver.cuStreamSynchronize(stream_);
    return values;
  }
  gpu::ForeignMemory Memory(bool writable) {
    return {reinterpret_cast<void*>(memory_), WEFT_DTYPE_I32, {4}, stream_, writable};
  }
  Function Adder() {
    return Main({kGpuTensor, "i32"},
                [](GpuOps& ops) { return Values{ops.AddRepeatedly(0, 1, 4)}; });
  }

  CUstream stream_ = nullptr;
  CUdeviceptr memory_ = 0;

 private:
  decltype(&cuMemAlloc) allocate_;
  decltype(&cuMemFree) free_;
};

TEST_F(EmbedderTest, WritableMemoryIsUsedInPlaceBetweenItsOwnWork) {
  const Function main = Adder();
  const uint64_t replays = Usage().graphs_replayed;
  for (int call = 0; call < 6; ++call) {
    Set(call);
    const AsyncValue result = Call(main, *gpu::Borrow(Memory(true)), 10)[0];
    EXPECT_EQ(gpu::Lend(result.Get<DeviceTensor>(), stream_)->get(), Memory(true).data);
    EXPECT_THAT(Get(), Each(call + 40));
  }
  EXPECT_EQ(Usage().graphs_replayed - replays, 5);
}

TEST_F(EmbedderTest, AResultIsReadOnItsStreamWithNoWaitOnTheHost) {
  const auto add = *Adder().As<DeviceTensor(DeviceTensor, int32_t)>();
  void* const pointer = Memory(false).data;
  CUstream stream = stream_;
  Set(2);

  const DeviceTensor x = *gpu::Borrow({pointer, WEFT_DTYPE_I32, {4}, stream});
  const DeviceTensor y = *add.Call(x, 10);
  const std::shared_ptr<const void> result = *gpu::Lend(y, stream);

  ASSERT_TRUE(gpu::Lend(x, stream).ok());
  driver.cuMemcpyDtoDAsync(memory_, reinterpret_cast<CUdeviceptr>(result.get()), 16, stream);
  EXPECT_THAT(Get(), Each(42));
}

TEST_F(EmbedderTest, OtherMemoryIsOnlyReadAndCanBeTakenBack) {
  const Function main = Adder();
  for (int call = 0; call < 6; ++call) {
    Set(call);
    const DeviceTensor borrowed = *gpu::Borrow(Memory(false));
    const AsyncValue result = Call(main, borrowed, 10)[0];
    ASSERT_TRUE(gpu::Lend(borrowed, stream_).ok());
    EXPECT_THAT(Get(), Each(call));
    Set(-1);
    EXPECT_THAT(Read(result), Each(call + 40));
  }
}

TEST_F(EmbedderTest, TheOwnerIsKeptUntilTheWorkHasEnded) {
  WEFT_SKIP_WITHOUT_FAKE();
  const Function main = Adder();
  Call(main, OnGpu({1, 2, 3, 4}), 1);
  Set(1);
  gpu::ForeignMemory memory = Memory(false);
  memory.owner = std::make_shared<int>();
  const std::weak_ptr<void> owner = memory.owner;
  {
    const fake_cuda::PausedDevices paused;
    Call(main, *gpu::Borrow(std::move(memory)), 1);
    EXPECT_FALSE(owner.expired());
  }
  host().Quiesce();
  EXPECT_TRUE(owner.expired());
}

TEST_F(EmbedderTest, LentMemoryIsNotReusedUnderItsReader) {
  const Function fill =
      Main({"i32"}, [](GpuOps& ops) { return Values{ops.Fill(ops.Allocate(), 0)}; });
  for (int call = 0; call < 12; ++call) {
    {
      const auto lent = *gpu::Lend(Call(fill, call)[0].Get<DeviceTensor>(), stream_);
      driver.cuMemcpyDtoDAsync(memory_, reinterpret_cast<CUdeviceptr>(lent.get()), 16, stream_);
    }
    Call(fill, -1);
    ASSERT_TRUE(call % 2 == 0 || gpu::TrimMemory().ok());
    EXPECT_THAT(Get(), Each(call));
  }
}

TEST_F(EmbedderTest, BadMemoryIsRefused) {
  int32_t on_host = 0;
  constexpr StatusCode kInvalid = StatusCode::kInvalidArgument;
  EXPECT_THAT(gpu::Borrow({&on_host, WEFT_DTYPE_I32, {1}}), FailsWith(kInvalid, "as a GPU's"));
  EXPECT_THAT(gpu::Borrow({reinterpret_cast<void*>(memory_ + 1), WEFT_DTYPE_I32, {1}}),
              FailsWith(kInvalid, "not aligned"));
  EXPECT_THAT(gpu::Borrow({Memory(false).data, WEFT_DTYPE_I32, {1 << 28}}),
              FailsWith(kInvalid, "the allocation ends"));
}

TEST_F(EmbedderTest, ItsCaptureIsRefusedAndLeftWhole) {
  const DeviceTensor x = OnGpu({1, 2, 3, 4});
  ASSERT_EQ(driver.cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
  const auto refused = FailsWith(StatusCode::kFailedPrecondition, "is being captured");
  EXPECT_THAT(gpu::Borrow(Memory(false)), refused);
  EXPECT_THAT(gpu::Lend(x, stream_), refused);
  CUgraph graph = nullptr;
  ASSERT_EQ(driver.cuStreamEndCapture(stream_, &graph), CUDA_SUCCESS);
  driver.cuGraphDestroy(graph);
  EXPECT_THAT(Read(x), ElementsAre(1, 2, 3, 4));
}

TEST_F(EmbedderTest, TheThreadsContextIsLeftAsItWas) {
  WEFT_SKIP_WITHOUT_GPUS(2);
  CUcontext before = nullptr;
  CUcontext after = nullptr;
  driver.cuCtxGetCurrent(&before);
  const auto results = Run([](GpuOps& ops) {
    return Values{
        ops.Download(ops.Fill(ops.Allocate({4}, WEFT_DTYPE_I32, 1), ops.body.Constant(2)))};
  });
  EXPECT_THAT(Read(results[0]), Each(2));
  driver.cuCtxGetCurrent(&after);
  EXPECT_EQ(after, before);
}

}  // namespace
}  // namespace weft::test
