// Stream capture, and the graphs that it makes.
#include <thread>

#include "weft/cpp_tests/gpu/fake/tests/raw_driver.h"

namespace weft::fake_cuda {
namespace {

using testing::Each;

class CaptureTest : public FakeDriver {
 protected:
  void SetUp() override {
    FakeDriver::SetUp();
    if (IsSkipped()) return;
    x = Allocate();
    y = Allocate();
  }

  void Begin(CUstream stream, CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) {
    Ok(cuStreamBeginCapture(stream, mode));
  }
  CUresult End(CUstream stream) {
    CUgraph graph = nullptr;
    const CUresult result = cuStreamEndCapture(stream, &graph);
    EXPECT_EQ(graph != nullptr, result == CUDA_SUCCESS);
    if (graph == nullptr) return result;
    Ok(cuGraphInstantiate(&executable, graph, 0));
    return cuGraphDestroy(graph);
  }
  // `result` came from a call that capture forbids, which spoils the capture on `a`.
  void ExpectForbidden(CUresult result, CUresult expected, const std::string& reason) {
    EXPECT_EQ(result, expected) << reason;
    ExpectViolation("capture forbids this: .*" + reason);
    EXPECT_EQ(cuMemsetD8Async(x, 0, 1, a), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT_EQ(End(a), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  }

  CUdeviceptr x = 0, y = 0;
  CUgraphExec executable = nullptr;
};

TEST_F(CaptureTest, AGraphRunsOnlyWhenLaunchedWithTheArgumentsThatItWasGiven) {
  Write(a, x, kBytes, 0);
  Write(a, y, kBytes, 0);
  Begin(a);
  Ok(Add(a, x, x, 1));
  Order(a, b);
  Ok(Add(b, y, x, 100));
  Order(b, a);
  Ok(Add(a, x, x, 10));
  Ok(End(a));
  EXPECT_THAT(Fetch<int>(x, 16), Each(0));
  // Launches of one graph are in order even on different streams.
  for (CUstream stream : {a, b, a}) Ok(cuGraphLaunch(executable, stream));
  Ok(cuGraphExecDestroy(executable));
  EXPECT_THAT(Fetch<int>(x, 16), Each(33));
  EXPECT_THAT(Fetch<int>(y, 16), Each(123));
}

TEST_F(CaptureTest, BranchesOfAGraphCanRace) {
  Begin(a);
  Order(a, b);
  Write(a, x);
  Write(b, x);
  Order(b, a);
  Ok(End(a));
  Ok(cuGraphLaunch(executable, a));
  ExpectViolation("race: 'cuMemsetD8Async' in a graph");
}

TEST_F(CaptureTest, AGraphIsOrderedByTheStreamThatLaunchesIt) {
  Write(a, x);
  Begin(a);
  Write(a, x);
  Ok(End(a));
  Ok(cuGraphLaunch(executable, b));
  ExpectViolation("race");
}

TEST_F(CaptureTest, AGraphKeepsNeitherMemoryNorModulesAlive) {
  CUmodule module = LoadAdd();
  Begin(a);
  Ok(Add(a, x, x, 1));
  Write(a, y);
  Ok(End(a));
  Ok(cuModuleUnload(module));
  Ok(cuGraphLaunch(executable, a));
  ExpectViolation("a graph launches 'add', whose module is unloaded");
  Begin(a);
  Write(a, y);
  Ok(End(a));
  Ok(cuMemFreeAsync(y, a));
  Ok(cuGraphLaunch(executable, a));
  ExpectViolation("not ordered before its free");
}

TEST_F(CaptureTest, TheHostCannotWaitForACaptureInAnyMode) {
  constexpr CUresult kUnsupported = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  Begin(a, CU_STREAM_CAPTURE_MODE_RELAXED);
  ExpectForbidden(cuStreamSynchronize(a), kUnsupported, "the stream is capturing");
  Begin(a, CU_STREAM_CAPTURE_MODE_RELAXED);
  ExpectForbidden(cuCtxSynchronize(), kUnsupported, "a stream is capturing");
  Begin(a, CU_STREAM_CAPTURE_MODE_RELAXED);
  ExpectForbidden(cuEventQuery(Record(a)), CUDA_ERROR_CAPTURED_EVENT, "recorded in a capture");
}

TEST_F(CaptureTest, TheModesSayWhoMayMakeUnsafeCalls) {
  constexpr auto kGlobal = CU_STREAM_CAPTURE_MODE_GLOBAL;
  constexpr auto kLocal = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  constexpr auto kRelaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
  struct Case {
    CUstreamCaptureMode capture, caller;
    bool same_thread, allowed;
  };
  for (const Case& test : {Case{kGlobal, kGlobal, true, false},
                           {kLocal, kGlobal, true, false},
                           {kLocal, kLocal, true, false},
                           {kLocal, kRelaxed, true, true},
                           {kRelaxed, kGlobal, true, true},
                           {kGlobal, kGlobal, false, false},
                           {kGlobal, kLocal, false, true},
                           {kLocal, kGlobal, false, true}}) {
    Begin(a, test.capture);
    CUresult result = CUDA_ERROR_UNKNOWN;
    const auto allocate = [&] {
      CUstreamCaptureMode mode = test.caller;
      Ok(cuThreadExchangeStreamCaptureMode(&mode));
      result = cuMemAllocAsync(&y, kBytes, b);
      Ok(cuThreadExchangeStreamCaptureMode(&mode));
    };
    test.same_thread ? allocate() : std::thread(allocate).join();
    if (test.allowed) {
      Ok(result);
      Ok(End(a));
    } else {
      ExpectForbidden(result, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "thread is capturing");
    }
  }
}

TEST_F(CaptureTest, NoWaitMayCrossItsBoundary) {
  CUevent outside = Record(b);
  Begin(a);
  ExpectForbidden(cuStreamWaitEvent(a, outside, 0), CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "outside");

  Begin(a);
  Begin(b);
  ExpectForbidden(cuStreamWaitEvent(a, Record(b), 0), CUDA_ERROR_STREAM_CAPTURE_MERGE, "another");
  EXPECT_EQ(End(b), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

  Begin(a);
  CUevent inside = Record(a);
  Ok(End(a));
  EXPECT_EQ(cuStreamWaitEvent(b, inside, 0), CUDA_ERROR_CAPTURED_EVENT);
  ExpectViolation("a capture that has ended");
  Ok(cuEventRecord(inside, a));
  Ok(cuStreamWaitEvent(b, inside, 0));
}

TEST_F(CaptureTest, TheLegacyStreamCannotBeUsedWhileABlockingStreamCaptures) {
  Begin(a);
  Write(nullptr, y);
  Ok(End(a));
  a = NewStream(CU_STREAM_DEFAULT);
  Begin(a);
  ExpectForbidden(cuMemsetD8Async(y, 0, 1, nullptr), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "legacy");
}

TEST_F(CaptureTest, AForkMustBeJoined) {
  Begin(a);
  Order(a, b);
  Write(b, x);
  EXPECT_EQ(End(a), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  ExpectViolation("not joined");
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  Ok(cuStreamIsCapturing(b, &status));
  EXPECT_EQ(status, CU_STREAM_CAPTURE_STATUS_NONE);
}

TEST_F(CaptureTest, ItEndsWhereItBegan) {
  Begin(a);
  Order(a, b);
  ExpectForbidden(End(b), CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "another stream");
  Begin(a);
  CUresult result = CUDA_SUCCESS;
  std::thread([&] { result = End(a); }).join();
  ExpectForbidden(result, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread");
}

}  // namespace
}  // namespace weft::fake_cuda
