// What launches and the other ops compute, and what they refuse.
#include <complex>

#include "weft/cpp_tests/gpu/streams/gpu_fixture.h"

namespace weft::test {
namespace {

using LaunchTest = GpuTest;
constexpr StatusCode kInvalid = StatusCode::kInvalidArgument;

TEST_F(LaunchTest, PassesSizesAndScalarsOfEachWidth) {
  const Function main = Main({"i32", "i64", "i8", "i64", "f32", kChain}, [](GpuOps& ops) {
    return ops.Launch("describe", {0, 1, 2, 5, 3, 4, ops.Allocate()}, {4}, {-1, 1, 1, 1, -1, 1, 0});
  });
  EXPECT_THAT(Read(Call(main, 1, int64_t{1}, int8_t{7}, int64_t{5} << 32, 9.5F, Chain())[0]),
              ElementsAre(111, 111, 12, 9));
  EXPECT_THAT(Read(Call(main, 2, int64_t{3}, int8_t{7}, int64_t{0}, 1.0F, Chain())[0]),
              ElementsAre(211, 131, 7, 1));
  EXPECT_THAT(Call(main, -1, int64_t{1}, int8_t{}, int64_t{}, 0.0F, Chain())[0],
              FailsWith(kInvalid, "launching 'describe' with the grid [-1, 1, 1]"));
  EXPECT_THAT(Call(main, 1, int64_t{1} << 32 | 1, int8_t{}, int64_t{}, 0.0F, Chain())[0],
              FailsWith(kInvalid, "the block [1, 4294967297, 1]"));
  EXPECT_THAT(Call(main, 0, int64_t{-2}, int8_t{}, int64_t{}, 0.0F, Chain())[0],
              FailsWith(kInvalid, "the block [1, -2, 1]"));
  EXPECT_THAT(Call(main, 1, int64_t{2000}, int8_t{}, int64_t{}, 0.0F, Chain())[0],
              FailsWith(kInvalid, "the block [1, 2000, 1]"));
}

TEST_F(LaunchTest, AGridWithNoBlocksLaunchesNothing) {
  const auto results = Run([](GpuOps& ops) {
    const auto launch = [&](ValueId x) {
      return ops.Launch("add", {ops.body.Constant(1), x}, {1}, {0, 1, 1, 4, 1, 1, 0})[0];
    };
    return Values{launch(ops.Filled(5)), ops.Download(launch(ops.Allocate()))};
  });
  EXPECT_THAT(results[1], FailsWith(StatusCode::kFailedPrecondition, "nothing has written it"));
  EXPECT_THAT(Read(results[0]), Each(5));
}

TEST_F(LaunchTest, ArgumentsAreCheckedAgainstTheParameters) {
  const auto results = Run([](GpuOps& ops) {
    const ValueId x = ops.Filled(1);
    const ValueId one = ops.body.Constant(1);
    return Values{ops.Launch("add", {x}, {0})[0], ops.Launch("add", {x, x}, {1})[0],
                  ops.Launch("add", {one, x}, {0})[0], ops.Launch("ad", {one, x}, {1})[0],
                  ops.Launch("add", {one, ops.Download(x)}, {1})[0]};
  });
  EXPECT_THAT(results[0], FailsWith(kInvalid, "'add' has 2 parameters, but is given 1"));
  EXPECT_THAT(results[1], FailsWith(kInvalid,
                                    "parameter 0 of the CUDA kernel 'add' has size 4, "
                                    "but its argument has size 8"));
  EXPECT_THAT(results[2], FailsWith(kInvalid, "argument 0 is written, so it must be a GPU tensor"));
  EXPECT_THAT(results[3], FailsWith(StatusCode::kNotFound, "did you mean 'add'"));
  EXPECT_THAT(
      results[4],
      FailsWith(kInvalid, "operand 2 must be !weft_gpu.tensor, but is !tfrt_tensor.tensor"));
}

TEST_F(LaunchTest, WritingATensorLeavesItsOtherReadersTheOldValue) {
  const auto results = Run([](GpuOps& ops) {
    const ValueId x = ops.Filled(1);
    const ValueId more = ops.Add(x, ops.body.Constant(10));
    const ValueId refilled = ops.Fill(x, ops.body.Constant(7));
    return Values{more, refilled, ops.Add(x, ops.body.Constant(100)), x};
  });
  EXPECT_THAT(Read(results[0]), Each(11));
  EXPECT_THAT(Read(results[1]), Each(7));
  EXPECT_THAT(Read(results[2]), Each(101));
  EXPECT_THAT(Read(results[3]), Each(1));
}

TEST_F(LaunchTest, ATensorThatIsBothReadAndWrittenIsTwoPointers) {
  const Function main = Main({kHostTensor}, [](GpuOps& ops) {
    const ValueId x = ops.Upload(0);
    return ops.Launch("reverse", {x, x}, {1});
  });
  EXPECT_THAT(Read(Call(main, HostTensor({1, 2, 3, 4}))[0]), ElementsAre(4, 3, 2, 1));
}

TEST_F(LaunchTest, TheCallersTensorIsNeverChanged) {
  const DeviceTensor x = OnGpu({1, 2, 3, 4});
  const Function main =
      Main({kGpuTensor, "i32"}, [](GpuOps& ops) { return Values{ops.AddRepeatedly(0, 1, 5)}; });
  for (int call = 0; call < 5; ++call)
    EXPECT_THAT(Read(Call(main, x, 2)[0]), ElementsAre(11, 12, 13, 14));
  EXPECT_THAT(Read(x), ElementsAre(1, 2, 3, 4));
}

TEST_F(LaunchTest, ReadingWhatNothingWroteIsAnError) {
  const auto results = Run([](GpuOps& ops) {
    const ValueId blank = ops.Allocate();
    return Values{ops.Download(blank), ops.Combine(blank, blank), ops.Copy(blank, blank),
                  ops.Wait(blank)};
  });
  EXPECT_THAT(results, Each(FailsWith(StatusCode::kFailedPrecondition, "nothing has written it")));
}

template <typename T>
void ExpectFills(const Function& main, T value) {
  const Tensor filled = Tensor(
      main.Call(std::array<AsyncValue, 1>{MakeValue<T>(value)}).value()[0].template Get<Tensor>());
  EXPECT_THAT(filled.Elements<T>(), testing::AllOf(testing::SizeIs(37), Each(value)));
}

TEST_F(LaunchTest, FillsElementsOfEachSize) {
  const auto filler = [&](DType dtype) {
    return Main({std::string(DTypeName(dtype))}, [&](GpuOps& ops) {
      return Values{ops.Download(ops.Fill(ops.Allocate({37}, dtype), 0))};
    });
  };
  ExpectFills(filler(WEFT_DTYPE_I1), true);
  ExpectFills<int16_t>(filler(WEFT_DTYPE_I16), -2);
  ExpectFills(filler(WEFT_DTYPE_F32), 1.5F);
  ExpectFills<int64_t>(filler(WEFT_DTYPE_I64), -1);
  ExpectFills(filler(WEFT_DTYPE_F64), 0.1);
  ExpectFills(filler(WEFT_DTYPE_COMPLEX128), std::complex(0.1, -0.7));
}

TEST_F(LaunchTest, FillAndCopyCheckTypesAndShapes) {
  const auto results = Run([](GpuOps& ops) {
    return Values{ops.Fill(ops.Allocate({4}, WEFT_DTYPE_F32), ops.body.Constant(1)),
                  ops.Copy(ops.Filled(1), ops.Allocate({2, 2})), ops.Allocate({-1}),
                  ops.Allocate({1}, WEFT_DTYPE_I32, 99)};
  });
  EXPECT_THAT(results[0], FailsWith(kInvalid, "f32 with shape [4] with a value of type i32"));
  EXPECT_THAT(results[1], FailsWith(kInvalid, "shape [4] to one of i32 with shape [2, 2]"));
  EXPECT_THAT(results[2], FailsWith(kInvalid, "needs 1 operands, but has 0"));
  EXPECT_THAT(results[3], FailsWith(StatusCode::kNotFound, "there is no GPU 99"));
}

TEST_F(LaunchTest, EmptyTensorsNeedNoMemory) {
  const Function main = Main({"i64", kHostTensor}, [](GpuOps& ops) {
    const ValueId empty = ops.Allocate({3, -1}, WEFT_DTYPE_I32, 0, {0});
    return Values{ops.Download(ops.Copy(ops.Fill(empty, ops.body.Constant(1)), empty)),
                  ops.Download(ops.Upload(1))};
  });
  const auto results = Call(main, int64_t{0}, HostTensor({}));
  EXPECT_EQ(results[0].Get<Tensor>().shape(), Shape({3, 0}));
  EXPECT_THAT(Read(results[1]), IsEmpty());
  EXPECT_EQ(Usage().bytes_in_use + Usage().bytes_cached, 0);
}

TEST_F(LaunchTest, TensorsMoveBetweenDevicesOnlyByACopy) {
  WEFT_SKIP_WITHOUT_GPUS(2);
  const auto results = Run([](GpuOps& ops) {
    const ValueId x = ops.Add(ops.Filled(1), ops.body.Constant(2));
    const ValueId there = ops.Copy(x, ops.Allocate({4}, WEFT_DTYPE_I32, 1));
    const ValueId refused = ops.Add(there, ops.body.Constant(1));
    ops.Module(1);
    const ValueId more = ops.Add(there, ops.body.Constant(10));
    return Values{more, ops.Download(ops.Copy(more, x)), refused};
  });
  EXPECT_EQ(results[0].Get<DeviceTensor>().device(), 1);
  EXPECT_THAT(Read(results[0]), Each(13));
  EXPECT_THAT(Read(results[1]), Each(13));
  EXPECT_THAT(results[2], FailsWith(kInvalid, "runs on GPU 0, but was given a tensor of GPU 1"));
}

}  // namespace
}  // namespace weft::test
