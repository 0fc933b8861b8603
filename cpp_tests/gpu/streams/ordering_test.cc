// Which work may overlap, and what the host waits for.
#include <algorithm>
#include <atomic>
#include <memory>
#include <thread>

#include "weft/cpp_tests/gpu/streams/gpu_fixture.h"
#include "weft/executor/trace.h"
#include "weft/gpu/completion.h"
#include "weft/gpu/device.h"

namespace weft::test {
namespace {

using fake_cuda::Operation;
using fake_cuda::PausedDevices;

class OrderingTest : public GpuTest {
 protected:
  void SetUp() override {
    WEFT_SKIP_WITHOUT_FAKE();
    GpuTest::SetUp();
  }

  // A function whose module is loaded, so that its next call queues all its work at once.
  Function Warmed(const std::function<Values(GpuOps&)>& fill) {
    Function main = Main({"i32"}, fill);
    Call(main, 0);
    host().Quiesce();
    return main;
  }

  static std::vector<Operation> Named(const std::string& name) {
    std::vector<Operation> all = Fake().Operations();
    std::erase_if(all, [&](const Operation& operation) { return operation.name != name; });
    return all;
  }
};

TEST_F(OrderingTest, AChainStaysOnOneStreamAndInOneBuffer) {
  const Function main =
      Warmed([](GpuOps& ops) { return Values{ops.AddRepeatedly(ops.Filled(0), 0, 50)}; });
  Fake().Reset();
  const auto results = Call(main, 2);
  host().Quiesce();
  EXPECT_EQ(Fake().CallCount("cuLaunchKernel"), 50);
  EXPECT_EQ(Fake().CallCount("cuStreamWaitEvent"), 0);
  EXPECT_EQ(Fake().CallCount("cuMemcpyDtoDAsync"), 0);
  EXPECT_EQ(Fake().CallCount("cuMemAllocFromPoolAsync"), 0);
  EXPECT_EQ(Fake().CallCount("cuEventRecord"), 1);
  EXPECT_THAT(Read(results[0]), Each(100));
}

TEST_F(OrderingTest, BranchesOverlapAndTheirJoinWaitsForBoth) {
  const Function main = Warmed([](GpuOps& ops) {
    const Values parts =
        ops.Launch("split", {ops.Filled(1), ops.Allocate(), ops.Allocate()}, {1, 2});
    const ValueId left = ops.AddRepeatedly(parts[0], 0, 3);
    const ValueId right = ops.AddRepeatedly(parts[1], 0, 3);
    return Values{ops.Combine(left, right)};
  });
  // The third call is a graph's, which must be as parallel.
  for (const int amount : {1, 2, 2, 2}) {
    std::optional<PausedDevices> paused(std::in_place);
    Fake().RecordOperations();
    const auto results = Call(main, amount);
    const std::vector<Operation> adds = Named("add");
    ASSERT_EQ(adds.size(), 6);
    const auto overlaps_first = [&](const Operation& add) { return Unordered(add, adds[0]); };
    EXPECT_EQ(std::ranges::count_if(adds, overlaps_first), 3);
    for (const Operation& add : adds) EXPECT_TRUE(add.HappensBefore(Named("combine").at(0)));
    paused.reset();
    EXPECT_THAT(Read(results[0]), Each(5 + (12 * amount)));
    host().Quiesce();
  }
  EXPECT_TRUE(Named("add")[0].in_graph);
}

TEST_F(OrderingTest, ASecondReaderWaitsOnlyForTheWriter) {
  const Function main = Warmed([](GpuOps& ops) {
    const ValueId x = ops.Add(ops.Filled(1), 0);
    const ValueId first = ops.Combine(x, x);
    return Values{first, ops.Launch("reverse", {x, ops.Allocate()}, {1})[0]};
  });
  const PausedDevices paused;
  Fake().RecordOperations();
  Call(main, 1);
  EXPECT_TRUE(Unordered(Named("combine").at(0), Named("reverse").at(0)));
}

TEST_F(OrderingTest, CallsDoNotWaitForEachOther) {
  const Function main = Warmed([](GpuOps& ops) { return Values{ops.Add(ops.Filled(1), 0)}; });
  const PausedDevices paused;
  Fake().RecordOperations();
  Call(main, 1);
  Call(main, 2);
  EXPECT_TRUE(Unordered(Named("add").at(0), Named("add").at(1)));
}

TEST_F(OrderingTest, NoKernelLiesBehindALaterUpload) {
  constexpr size_t kChunks = 20;  // More than a call has streams.
  const Function main = Main({kHostTensor, "i32"}, [](GpuOps& ops) {
    Values results;
    while (results.size() < kChunks) results.push_back(ops.Download(ops.Add(ops.Upload(0), 1)));
    return results;
  });
  const Tensor chunk = *gpu::AllocatePinned(WEFT_DTYPE_I32, {1 << 16});
  std::ranges::fill(chunk.Elements<int32_t>(), 1);
  Fake().RecordOperations();
  for (const AsyncValue& result : Call(main, chunk, 2)) EXPECT_EQ(Read(result)[0], 3);
  const std::vector<Operation> uploads = Named("cuMemcpyHtoDAsync");
  ASSERT_EQ(uploads.size(), kChunks);
  const auto with_uploads = testing::Field(&Operation::stream, uploads[0].stream);
  EXPECT_THAT(uploads, Each(with_uploads));
  EXPECT_THAT(Named("add"), Each(testing::Not(with_uploads)));
}

TEST_F(OrderingTest, CpuOpsRunWhileTheGpuIsBusyAndNoThreadBlocks) {
  Register<[](int32_t x, ExecutionContext context) {
    return context.Async([x] { return x + 1; });
  }>("test.later");
  const Function main = Warmed([](GpuOps& ops) {
    const ValueId x = ops.Add(ops.Filled(1), 0);
    return Values{ops.Download(x), ops.Wait(x), x, ops.body.Op1("test.later", {0})};
  });
  Fake().Reset();
  const RequestContext request;
  std::optional<PausedDevices> paused(std::in_place);
  const auto results = *main.Start(std::array<AsyncValue, 1>{MakeValue<int32_t>(4)}, &request);
  ASSERT_TRUE(host().Await(std::span(results).subspan(2), Patience()));
  EXPECT_EQ(results[3].Get<int32_t>(), 5);
  EXPECT_FALSE(results[0].IsReady() || results[1].IsReady() || request.Finished().IsReady());
  paused.reset();
  host().Await(request.Finished());
  EXPECT_THAT(Read(results[0]), Each(5));
  EXPECT_THAT(Fake().BlockingCalls(), IsEmpty());
}

TEST_F(OrderingTest, ARunKeepsItsProgramUntilTheGpuHasFinished) {
  std::optional<Function> main =
      Warmed([](GpuOps& ops) { return Values{ops.Add(ops.Filled(1), 0)}; });
  std::optional<PausedDevices> paused(std::in_place);
  const auto results = Call(*main, 1);
  main.reset();
  EXPECT_FALSE(host().Quiesce(std::chrono::steady_clock::now() + std::chrono::milliseconds(20)));
  EXPECT_EQ(Fake().Live().modules, 1);
  paused.reset();
  EXPECT_THAT(Read(results[0]), Each(2));
}

TEST_F(OrderingTest, ARunKeepsAModuleThatItWasGivenUntilTheGpuHasFinished) {
  Register<[](gpu::Stream stream, const gpu::Module& module) {
    stream.Launch(module, "add", {1, 1}, 1, stream.Scratch(sizeof(int32_t)));
  }>("test.launch");
  const auto module = Run([](GpuOps& ops) { return Values{ops.Module()}; })[0].Get<gpu::Module>();
  const auto holders = [&] { return std::atomic_ref(module.handle()->references).load(); };
  for (const bool by_an_author : {false, true}) {
    const Function main = Main({"!weft_gpu.module"}, [&](GpuOps& ops) {
      ops.UseModule(0);
      if (by_an_author) return ops.body.Op("test.launch", {0}, {});
      return Values{ops.Add(ops.Filled(1), ops.body.Constant(1))};
    });
    host().Quiesce();
    const uint32_t before = holders();
    const PausedDevices paused;
    Call(main, module);
    EXPECT_EQ(holders(), before + 1);
  }
}

TEST_F(OrderingTest, ReleasesDoNotPileUpWhileTheGpuIsNeverIdle) {
  const Function main = Warmed([](GpuOps& ops) { return Values{ops.Filled(1)}; });
  const PausedDevices paused;
  Call(main, 1);
  const auto released = std::make_shared<std::atomic<int>>();
  const auto release = [&](int count, size_t bytes) {
    for (; count > 0; --count)
      gpu::ReleaseWhenIdle(gpu::Device::Get(0).context, bytes, [released] { ++*released; });
  };
  release(2, size_t{1} << 30);
  const Tensor first = *gpu::AllocatePinned(WEFT_DTYPE_I8, {1});
  EXPECT_EQ(*released, 0);
  release(1, 1);
  const Tensor second = *gpu::AllocatePinned(WEFT_DTYPE_I8, {1});
  EXPECT_EQ(*released, 3);
  release(257, 0);
  EXPECT_TRUE(Run([](GpuOps& ops) { return Values{ops.Module()}; })[0].status().ok());
  EXPECT_EQ(*released, 260);
}

TEST_F(OrderingTest, CancellingFailsADownloadAtOnce) {
  const Function main =
      Warmed([](GpuOps& ops) { return Values{ops.Download(ops.Add(ops.Filled(1), 0))}; });
  const PausedDevices paused;
  const RequestContext request;
  const auto results = *main.Start(std::array<AsyncValue, 1>{MakeValue<int32_t>(4)}, &request);
  request.Cancel();
  EXPECT_THAT(results[0], FailsWith(StatusCode::kCancelled, ""));
  EXPECT_FALSE(request.Finished().IsReady());
}

TEST_F(OrderingTest, TheHostMayGoBeforeTheGpuHasFinished) {
  std::optional<PausedDevices> paused(std::in_place);
  const RequestContext request;
  AsyncValue result;
  {
    const HostContext brief;
    ASSERT_TRUE(RegisterGpuKernels(brief.kernels()).ok());
    ProgramBuilder program;
    program.Function("main", {"i32"}, [&](Body& body) {
      GpuOps ops(program, body);
      return Values{ops.Download(ops.Fill(ops.Allocate(), 0))};
    });
    result = program.Load(brief)
                 ->Find("main")
                 ->Start(std::array<AsyncValue, 1>{MakeValue<int32_t>(4)}, &request)
                 ->at(0);
  }
  paused.reset();
  const AsyncValue finished = request.Finished();
  ASSERT_TRUE(Eventually([&] { return finished.IsReady(); }));
  EXPECT_THAT(Read(result), Each(4));
  EXPECT_TRUE(Eventually(
      [&] { return __atomic_load_n(&finished.handle()->references, __ATOMIC_ACQUIRE) == 1; }));
}

using GpuTraceTest = GpuTest;

TEST_F(GpuTraceTest, HasASpanForEachLaunchInOrder) {
  const Program program =
      *Load({"i32"}, [](GpuOps& ops) { return Values{ops.AddRepeatedly(ops.Filled(0), 0, 5)}; });
  for (int call = 0; call < 3; ++call) Call(*program.Find("main"), 1);
  const RequestContext request;
  const Trace trace(program, request, Trace::Level::kEverything);
  const auto start = std::chrono::steady_clock::now();
  (void)program.Find("main")->Call(std::array<AsyncValue, 1>{MakeValue<int32_t>(1)}, &request);
  host().Await(request.Finished());
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;

  const TraceReport report = trace.Report();
  ASSERT_EQ(report.device_spans.size(), 6);
  EXPECT_EQ(report.ops[report.device_spans[0].op].kernel, "weft_gpu.fill");
  for (size_t i = 1; i < 6; ++i) {
    const TraceDeviceSpan& span = report.device_spans[i];
    EXPECT_EQ(report.ops[span.op].kernel, "weft_gpu.launch");
    EXPECT_GE(span.start_ns, report.device_spans[i - 1].start_ns);
    EXPECT_GE(span.duration_ns, 0);
    EXPECT_GT(span.start_ns, 0);
    EXPECT_LT(span.duration_ns, elapsed.count());
  }
}

}  // namespace
}  // namespace weft::test
