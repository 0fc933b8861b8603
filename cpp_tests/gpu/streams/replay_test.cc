// When sequences become CUDA graphs, and that no result shows it.
#include <atomic>
#include <thread>

#include "weft/cpp_tests/gpu/streams/gpu_fixture.h"
#include "weft/gpu/driver/driver.h"

namespace weft::test {
namespace {

std::atomic<int> calls = 0;

DeviceTensor Increment(gpu::Stream stream, const gpu::Module& module, const DeviceTensor& x) {
  ++calls;
  DeviceTensor y = stream.Writable(x);
  stream.Launch(module, "add", {1, GpuOps::kWidth}, 1, y.mutable_data<int32_t>());
  return y;
}

class ReplayTest : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped()) before_ = Usage();
    calls = 0;
  }

  uint64_t captures() const { return Usage().graphs_captured - before_.graphs_captured; }
  uint64_t replays() const { return Usage().graphs_replayed - before_.graphs_replayed; }

  // (x, amount) -> 3 (x + 4 amount) + x.
  Function Mixed() {
    return Main({kGpuTensor, "i32"},
                [](GpuOps& ops) { return Values{ops.Combine(ops.AddRepeatedly(0, 1, 4), 0)}; });
  }

  // x -> x + 6, by way of a kernel of that name between two pairs of launches.
  Function Around(const char* kernel) {
    return Main({kGpuTensor}, [=](GpuOps& ops) {
      const ValueId module = ops.Module();
      const ValueId one = ops.body.Constant(1);
      const ValueId x = ops.Op(kernel, {module, ops.AddRepeatedly(0, one, 2)});
      return Values{ops.AddRepeatedly(x, one, 3)};
    });
  }

 private:
  gpu::DeviceUsage before_;
};

TEST_F(ReplayTest, ARepeatedSequenceIsCapturedOnce) {
  const Function main = Mixed();
  const DeviceTensor x = OnGpu({1, 2, 3, 4});
  for (int call = 0; call < 10; ++call) {
    EXPECT_THAT(Read(Call(main, x, 1)[0]), ElementsAre(16, 20, 24, 28));
    host().Quiesce();
  }
  EXPECT_EQ(captures(), 1);
  EXPECT_EQ(replays(), 9);
}

TEST_F(ReplayTest, AnEmbedderCanForbidCaptures) {
  const Function main = Mixed();
  const DeviceTensor x = OnGpu({1, 1, 1, 1});
  for (const bool allowed : {false, true}) {
    gpu::AllowGraphCapture(allowed);
    for (int call = 0; call < 4; ++call) EXPECT_THAT(Read(Call(main, x, 1)[0]), Each(16));
    EXPECT_EQ(captures(), allowed ? 1 : 0);
  }
}

TEST_F(ReplayTest, AGraphWithNewBlocksIsNotLaunchedOnTheAllocatorsStream) {
  WEFT_SKIP_WITHOUT_FAKE();
  const Function main = Mixed();
  const DeviceTensor x = OnGpu({1, 2, 3, 4});
  Call(main, x, 1);
  host().Quiesce();
  ASSERT_EQ(gpu::TrimMemory().ToString(), "OK");
  Fake().RecordOperations();
  Call(main, x, 1);
  const std::vector<fake_cuda::Operation> operations = Fake().Operations();
  ASSERT_EQ(operations.front().name, "cuMemAllocFromPoolAsync");
  ASSERT_TRUE(operations.back().in_graph);
  EXPECT_NE(operations.back().stream, operations.front().stream);
}

TEST_F(ReplayTest, WorksWithSeveralThreadsAndCallers) {
  Restart({.threads = 3});
  const Function main = Mixed();
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&, caller] {
      for (int call = 0; call < 30; ++call)
        EXPECT_THAT(Read(Call(main, OnGpu(Ints(4, call)), caller % 2)[0]),
                    Each((4 * call) + (12 * (caller % 2))));
    });
  }
  callers.clear();
  EXPECT_GT(replays(), 30);
}

TEST_F(ReplayTest, ChangedScalarsGiveTheirOwnResults) {
  const Function main = Mixed();
  const DeviceTensor x = OnGpu({1, 1, 1, 1});
  for (const int amount : {1, 1, 1, 2, 1, 2, 2, 3, 1})
    EXPECT_THAT(Read(Call(main, x, amount)[0]), Each(4 + (12 * amount)));
  EXPECT_EQ(replays(), 6);
}

TEST_F(ReplayTest, AnInputThatKeepsMovingIsStillReplayed) {
  const Function main = Mixed();
  std::vector<DeviceTensor> inputs;
  for (int call = 0; call < 20; ++call) {
    inputs.push_back(OnGpu(Ints(4, call)));
    EXPECT_THAT(Read(Call(main, inputs.back(), 1)[0]), Each((4 * call) + 12));
    host().Quiesce();
  }
  EXPECT_EQ(captures(), 1);
  EXPECT_GE(replays(), 16);
  for (int call = 0; call < 20; ++call) EXPECT_THAT(Read(inputs[call]), Each(call));
}

TEST_F(ReplayTest, ALaterCallNeverOverwritesAResultAndCapturesAreBounded) {
  const Function main = Mixed();
  std::vector<AsyncValue> results;
  for (int call = 0; call < 60; ++call) results.push_back(Call(main, OnGpu(Ints(4, call)), 1)[0]);
  for (int call = 0; call < 60; ++call) EXPECT_THAT(Read(results[call]), Each((4 * call) + 12));
  EXPECT_GT(captures(), 0);
  EXPECT_LE(captures(), 16);
}

TEST_F(ReplayTest, AResultMayBeTheNextCallsInput) {
  const auto step = *Main({kGpuTensor, "i32"}, [](GpuOps& ops) {
                       return Values{ops.AddRepeatedly(0, 1, 4)};
                     }).As<DeviceTensor(DeviceTensor, int32_t)>();
  DeviceTensor x = OnGpu({0, 1, 2, 3});
  for (int call = 0; call < 25; ++call) x = *step.Call(std::move(x), 1);
  EXPECT_THAT(Read(x), ElementsAre(100, 101, 102, 103));
  EXPECT_GE(replays(), 15);
}

TEST_F(ReplayTest, ShapesAndScalarResultsFollowTheInput) {
  const Function main = Main({kGpuTensor, "i32"}, [](GpuOps& ops) {
    const ValueId like =
        ops.Op("weft_gpu.allocate_like", {0}, {{"device", ops.program.Scalar(-1)}});
    const ValueId filled = ops.Fill(like, 1);
    const ValueId copied = ops.Copy(0, like);
    const ValueId size = ops.body.Op1("weft_gpu.size", {copied}, "i64");
    return Values{filled, copied, size};
  });
  const std::array inputs = {OnGpu({1, 2}), OnGpu({3, 4, 5})};
  for (int call = 0; call < 12; ++call) {
    const DeviceTensor& input = inputs[call % 2];
    const auto results = Call(main, input, 9);
    EXPECT_EQ(Read(results[0]), Ints(input.size(), 9));
    EXPECT_EQ(Read(results[1]), Read(input));
    EXPECT_EQ(results[2].Get<int64_t>(), input.size());
  }
  EXPECT_GT(replays(), 4);
}

TEST_F(ReplayTest, AnAuthorsKernelIsSkippedOnlyIfItSaysThatItMayBe) {
  Register<&Increment>("test.plain");
  Register<&Increment>("test.capturable", WEFT_TRAIT_CAPTURABLE);
  const DeviceTensor x = OnGpu({1, 1, 1, 1});
  for (const auto& [kernel, expected] : {std::pair("test.plain", 8), {"test.capturable", 2}}) {
    const Function main = Around(kernel);
    calls = 0;
    for (int call = 0; call < 8; ++call) {
      EXPECT_THAT(Read(Call(main, x)[0]), Each(7));
      host().Quiesce();
    }
    EXPECT_EQ(calls, expected) << kernel;
  }
}

TEST_F(ReplayTest, AKernelThatBreaksItsCaptureRunsAsUsual) {
  Register<[](gpu::Stream stream, const gpu::Module& module, const DeviceTensor& x) {
    stream.Check(gpu::driver.cuStreamSynchronize(stream), "cuStreamSynchronize");
    return Increment(stream, module, x);
  }>("test.waits", WEFT_TRAIT_CAPTURABLE);
  if (fake_cuda::FindControl() != nullptr) Fake().CollectViolations();
  const Function main = Around("test.waits");
  const DeviceTensor x = OnGpu({1, 1, 1, 1});
  for (int call = 0; call < 10; ++call) EXPECT_THAT(Read(Call(main, x)[0]), Each(7));
  EXPECT_EQ(captures(), 0);
  EXPECT_THAT(TakeDiagnostics(), IsEmpty());
  if (fake_cuda::FindControl() == nullptr) return;
  EXPECT_THAT(Fake().TakeViolations(), Each(testing::HasSubstr("captur")));
}

TEST_F(ReplayTest, AKernelThatReadsMoreThanItsOperandsRunsAsUsual) {
  static const DeviceTensor* hidden;
  Register<[](gpu::Stream stream, const gpu::Module& module, const DeviceTensor& x) {
    hidden->data();
    return Increment(stream, module, x);
  }>("test.reads_more", WEFT_TRAIT_CAPTURABLE);
  const DeviceTensor x = OnGpu({1, 1, 1, 1});
  hidden = &x;
  const Function main = Around("test.reads_more");
  for (int call = 0; call < 10; ++call) EXPECT_THAT(Read(Call(main, x)[0]), Each(7));
  EXPECT_EQ(captures(), 0);
}

TEST_F(ReplayTest, AFailureInASequenceIsReportedOnceEachCallAndSparesTheRest) {
  const Function main = Main({"i32"}, [](GpuOps& ops) {
    const ValueId x = ops.AddRepeatedly(ops.Filled(0), 0, 4);
    return Values{ops.Add(ops.Launch("missing", {x}, {0})[0], 0), ops.Add(x, 0)};
  });
  for (int call = 0; call < 8; ++call) {
    const auto results = Call(main, 1);
    EXPECT_THAT(results[0], FailsWith(StatusCode::kNotFound, "missing"));
    EXPECT_THAT(Read(results[1]), Each(5));
    EXPECT_EQ(TakeDiagnostics().size(), 1);
  }
}

TEST_F(ReplayTest, AGraphThatTheDriverRefusesChangesNoResult) {
  WEFT_SKIP_WITHOUT_FAKE();
  const DeviceTensor x = OnGpu({1, 1, 1, 1});
  for (const char* function : {"cuStreamBeginCapture", "cuGraphInstantiate", "cuGraphLaunch"}) {
    const Function main = Mixed();
    const uint64_t before = replays();
    Fake().FailCalls(function, CUDA_ERROR_OUT_OF_MEMORY);
    for (int call = 0; call < 4; ++call) EXPECT_THAT(Read(Call(main, x, 1)[0]), Each(16));
    EXPECT_EQ(replays() - before, 2) << function;
  }
  EXPECT_THAT(TakeDiagnostics(), IsEmpty());
}

}  // namespace
}  // namespace weft::test
