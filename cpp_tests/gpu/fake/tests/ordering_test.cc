// What orders two pieces of work, and what the fake reports when nothing does.
#include <gtest/gtest-spi.h>

#include <atomic>
#include <cstring>
#include <set>

#include "weft/cpp_tests/gpu/fake/tests/raw_driver.h"

namespace weft::fake_cuda {
namespace {

using testing::Each;
using testing::ElementsAre;

using RaceTest = FakeDriver;
using LifetimeTest = FakeDriver;
using MisuseTest = FakeDriver;
using ControlTest = FakeDriver;

TEST_F(RaceTest, ARaceIsFoundWhicheverSideRunsFirst) {
  std::set<std::string> messages;
  for (uint64_t seed = 1; seed <= 40; ++seed) {
    Fake().SetSeed(seed);
    const CUdeviceptr x = Allocate();
    {
      const PausedDevices paused;
      Write(a, x);
      Read(b, x);
    }
    const std::vector<std::string> violations = Fake().TakeViolations();
    ASSERT_THAT(violations, ElementsAre(testing::StartsWith("race")));
    messages.insert(violations[0]);
  }
  EXPECT_THAT(messages, ElementsAre(testing::HasSubstr("not ordered with the write"),
                                    testing::HasSubstr("not ordered with the read")));
}

TEST_F(RaceTest, HavingFinishedUnseenOrdersNothing) {
  const CUdeviceptr x = Allocate();
  Write(a, x);
  EXPECT_THAT(Fake().TakeViolations(), testing::IsEmpty());
  Write(b, x + kBytes - 1, 1);
  ExpectViolation("writes byte 63 of a block of 64 bytes on device 0, and is not ordered");
}

TEST_F(RaceTest, ReadersAndSeparateBytesNeedNoOrder) {
  const CUdeviceptr x = Allocate();
  Write(a, x, 33);
  Write(b, x + 33, 31, 2);
  Order(a, b);
  Order(b, a);
  Read(a, x);
  Read(b, x);
  EXPECT_THAT(Fetch<char>(x + 32, 2), ElementsAre(1, 2));
}

TEST_F(RaceTest, AWriterMustFollowEveryReader) {
  const CUdeviceptr x = Allocate();
  CUstream writer = NewStream();
  Read(a, x);
  Read(b, x);
  Order(b, writer);
  Write(writer, x);
  ExpectViolation("race");
}

TEST_F(RaceTest, AKernelIsCheckedByTheBytesThatItTouches) {
  const CUdeviceptr x = Allocate();
  Ok(Add(a, x, x, 1, 8, 2));
  Ok(Add(b, x + 4, x + 4, 2, 8, 2));
  EXPECT_THAT(Fake().TakeViolations(), testing::IsEmpty());
  Ok(Add(b, Allocate(), x + 56, 0, 1));
  ExpectViolation("'add' on stream [0-9]+ reads byte 56");
}

TEST_F(RaceTest, AWaitIsForWhatTheEventHeldAtTheCall) {
  const CUdeviceptr x = Allocate();
  CUevent event = Record(a);
  Ok(cuStreamWaitEvent(b, event, 0));
  Write(a, x);
  Ok(cuEventRecord(event, a));
  Read(b, x);
  ExpectViolation("race");
}

TEST_F(RaceTest, OrderPassesThroughStreamsAndDevices) {
  const CUdeviceptr x = Allocate();
  Write(a, x);
  Ok(cuCtxPushCurrent(Retain(1)));
  CUstream far = NewStream();
  Ok(cuCtxPopCurrent(nullptr));
  Order(a, far);
  Ok(cuCtxPushCurrent(Retain(1)));
  Order(far, b);
  Ok(cuCtxPopCurrent(nullptr));
  Write(b, x, kBytes, 2);
  Order(b, a);
  EXPECT_THAT(Fetch<char>(x, kBytes), Each(2));
}

TEST_F(RaceTest, WhatTheHostHasSeenFinishIsBeforeAllThatFollows) {
  std::atomic<bool> called = false;
  const std::function<void()> ways_to_see[] = {
      [&] { Ok(cuStreamSynchronize(a)); }, [&] { Ok(cuCtxSynchronize()); },
      [&] { Ok(cuEventSynchronize(Record(a))); },
      [&] {
        for (CUevent event = Record(a); cuEventQuery(event) != CUDA_SUCCESS;)
          std::this_thread::yield();
      },
      [&] {
        Ok(cuLaunchHostFunc(
            a, [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; }, &called));
        while (!called) std::this_thread::yield();
      }};
  for (const auto& see : ways_to_see) {
    const CUdeviceptr x = Allocate();
    Write(a, x);
    see();
    Write(b, x);
    EXPECT_THAT(Fake().TakeViolations(), testing::IsEmpty());
  }
}

TEST_F(RaceTest, TheLegacyStreamIsOrderedWithBlockingStreamsOnly) {
  const CUdeviceptr x = Allocate();
  Write(NewStream(CU_STREAM_DEFAULT), x);
  Write(nullptr, x);
  Write(CU_STREAM_PER_THREAD, x);
  Write(CU_STREAM_LEGACY, x);
  EXPECT_THAT(Fake().TakeViolations(), testing::IsEmpty());
  Write(a, x);
  ExpectViolation("race");
}

TEST_F(RaceTest, ADestroyedStreamsWorkStillCounts) {
  const CUdeviceptr x = Allocate();
  Write(a, x);
  Ok(cuStreamDestroy(a));
  Write(NewStream(), x);
  ExpectViolation("race");
}

TEST_F(LifetimeTest, AUseMustFollowItsAllocation) {
  CUdeviceptr x = 0;
  Ok(cuMemAllocAsync(&x, kBytes, a));
  Write(b, x);
  ExpectViolation("is not ordered after its allocation");
}

TEST_F(LifetimeTest, AFreeMustFollowEveryUse) {
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    Fake().SetSeed(seed);
    const CUdeviceptr x = Allocate();
    {
      const PausedDevices paused;
      Ok(Add(a, x, x, 1));
      Ok(cuMemFreeAsync(x, b));
    }
    ExpectViolation("frees byte 0|not ordered before its free");
  }
}

TEST_F(LifetimeTest, FreedMemoryCannotBeUsedOrFreed) {
  const CUdeviceptr x = Allocate();
  Ok(cuMemFreeAsync(x, a));
  Ok(Add(a, x, x, 1));
  ExpectViolation("'add' .* is not ordered before its free");
  EXPECT_EQ(cuMemsetD8Async(x, 0, 1, a), CUDA_ERROR_INVALID_VALUE);
  ExpectViolation("after its free");
  EXPECT_EQ(cuMemFree(x), CUDA_ERROR_INVALID_VALUE);
  ExpectViolation("freed twice");
}

TEST_F(LifetimeTest, NewMemoryIsPoisoned) {
  EXPECT_THAT(Fetch<float>(Allocate(), 16), Each(testing::IsNan()));
}

TEST_F(LifetimeTest, PinnedMemoryMustOutliveItsCopy) {
  char* host = AllocatePinned();
  Ok(cuMemcpyHtoDAsync(Allocate(), host, kBytes, a));
  Ok(cuMemFreeHost(host));
  ExpectViolation("cuMemFreeHost");
}

TEST_F(LifetimeTest, PinnedMemoryMustNotChangeUntilTheHostKnowsThatItsCopyIsOver) {
  char* host = AllocatePinned();
  for (const bool upload : {true, false}) {
    Ok(upload ? cuMemcpyHtoDAsync(Allocate(), host, kBytes, a)
              : cuMemcpyDtoHAsync(host, Allocate(), kBytes, a));
    EXPECT_THAT(Fake().TakeViolations(), testing::IsEmpty());
    ++host[5];
    Ok(cuStreamSynchronize(a));
    ExpectViolation("the host changed a block of 64 bytes of page-locked memory");
  }
}

TEST_F(LifetimeTest, ADownloadMayFeedAnUpload) {
  const CUdeviceptr x = Allocate();
  const CUdeviceptr y = Allocate();
  char* host = AllocatePinned();
  {
    const PausedDevices paused;
    Write(a, x, kBytes, 7);
    Ok(cuMemcpyDtoHAsync(host, x, kBytes, a));
    Ok(cuMemcpyHtoDAsync(y, host, kBytes, a));
  }
  EXPECT_THAT(Fetch<char>(y, kBytes), Each(7));
}

TEST_F(LifetimeTest, PageableMemoryIsReadBeforeTheCallReturns) {
  const CUdeviceptr x = Allocate();
  char host = 3;
  {
    const PausedDevices paused;
    Ok(cuMemcpyHtoDAsync(x, &host, 1, a));
    host = 4;
  }
  EXPECT_THAT(Fetch<char>(x, 1), ElementsAre(3));
}

TEST_F(LifetimeTest, AModuleMustOutliveItsKernels) {
  CUmodule module = LoadAdd();
  Ok(Add(a, Allocate(), Allocate(), 1));
  Ok(cuModuleUnload(module));
  ExpectViolation("cuModuleUnload: a kernel of the module may be in flight");
  EXPECT_EQ(Add(a, 0, 0, 1), CUDA_ERROR_INVALID_HANDLE);
  ExpectViolation("the function has been destroyed");
}

TEST_F(MisuseTest, ACopyMustStayInBounds) {
  EXPECT_EQ(cuMemcpyDtoDAsync(Allocate() + 1, Allocate(), kBytes, a), CUDA_ERROR_INVALID_VALUE);
  ExpectViolation("out of bounds: 64 bytes from byte 1 of a block of 64 bytes");
  EXPECT_EQ(cuMemcpyDtoHAsync(AllocatePinned(8), Allocate(), 9, a), CUDA_ERROR_INVALID_VALUE);
  ExpectViolation("out of bounds");
  EXPECT_EQ(cuMemsetD32Async(Allocate(), 0, 17, a), CUDA_ERROR_INVALID_VALUE);
  ExpectViolation("out of bounds");
}

TEST_F(MisuseTest, TheRightContextMustBeCurrent) {
  const CUdeviceptr x = Allocate();
  CUevent event = Record(a);
  LoadAdd();
  Ok(cuCtxSetCurrent(Retain(1)));
  EXPECT_EQ(Add(a, x, x, 1), CUDA_ERROR_INVALID_CONTEXT);
  ExpectViolation("the stream is on device 0, but the current context is on device 1");
  EXPECT_EQ(Add(NewStream(), x, x, 1), CUDA_ERROR_INVALID_CONTEXT);
  ExpectViolation("the kernel is on device 0");
  EXPECT_EQ(cuEventRecord(event, NewStream()), CUDA_ERROR_INVALID_HANDLE);
  ExpectViolation("the event is on device 0, but the stream is on device 1");
  Ok(cuCtxSetCurrent(nullptr));
  EXPECT_EQ(Add(a, x, x, 1), CUDA_ERROR_INVALID_CONTEXT);
  ExpectViolation("cuLaunchKernel: no context is current");
}

TEST_F(MisuseTest, AKernelCannotReachAnotherDevicesMemoryAndOnlyItsOwnDeviceFaults) {
  InFreshProcess([&] {
    const CUdeviceptr x = Allocate();
    Ok(cuCtxPushCurrent(Retain(1)));
    CUstream far = NewStream();
    Ok(Add(far, x, x, 1));
    EXPECT_EQ(cuStreamSynchronize(far), CUDA_ERROR_ILLEGAL_ADDRESS);
    Ok(cuCtxPopCurrent(nullptr));
    Write(a, x);
    EXPECT_THAT(Fetch<char>(x, kBytes), Each(1));
  });
}

TEST_F(MisuseTest, DestroyedHandlesAreRefused) {
  CUevent event = Record(a);
  Ok(cuEventDestroy(event));
  EXPECT_EQ(cuEventQuery(event), CUDA_ERROR_INVALID_HANDLE);
  ExpectViolation("cuEventQuery: the event has been destroyed");
  Ok(cuStreamDestroy(a));
  EXPECT_EQ(cuStreamSynchronize(a), CUDA_ERROR_INVALID_HANDLE);
  ExpectViolation("the stream has been destroyed");
}

TEST_F(MisuseTest, AHostFunctionMayNotCallTheDriver) {
  Ok(cuLaunchHostFunc(
      a, [](void* event) { gpu::driver.cuEventQuery(static_cast<CUevent>(event)); }, Record(a)));
  ExpectViolation("called from a host function");
}

// In the process of a death test, nothing has asked the fake to collect them.
TEST_F(MisuseTest, AViolationEndsTheProcessByDefault) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(cuEventQuery(nullptr), testing::ExitedWithCode(86), "violation: cuEventQuery");
}

TEST_F(ControlTest, NothingRunsWhileTheDevicesArePaused) {
  Fake().Pause();
  CUevent start = Record(a, CU_EVENT_DEFAULT);
  Write(a, Allocate());
  CUevent end = Record(a, CU_EVENT_DEFAULT);
  float milliseconds = -1;
  EXPECT_EQ(cuEventQuery(end), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, start, end), CUDA_ERROR_NOT_READY);
  EXPECT_THAT(Fake().BlockingCalls(), testing::IsEmpty());
  Fake().Resume();
  Ok(cuEventSynchronize(end));
  Ok(cuEventElapsedTime(&milliseconds, start, end));
  EXPECT_GE(milliseconds, 0);
  EXPECT_THAT(Fake().BlockingCalls(),
              ElementsAre(testing::FieldsAre("cuEventSynchronize", std::this_thread::get_id())));
}

TEST_F(ControlTest, ChosenCallsFail) {
  Fake().FailCalls("cuMemAlloc", CUDA_ERROR_OUT_OF_MEMORY, 2, 2);
  std::vector<CUresult> results;
  for (CUdeviceptr x = 0; results.size() < 4;) results.push_back(cuMemAlloc(&x, 1));
  EXPECT_THAT(results, ElementsAre(CUDA_SUCCESS, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY,
                                   CUDA_SUCCESS));
  EXPECT_EQ(Fake().CallCount("cuMemAlloc"), 4);
}

TEST_F(ControlTest, ADroppedWaitLeavesWorkUnordered) {
  Fake().RecordOperations();
  Fake().DropWaits(2);
  for (CUstream stream : {a, b, a}) {
    Write(stream, Allocate());
    Order(stream, stream == a ? b : a);
  }
  const std::vector<Operation> writes = Fake().Operations();
  ASSERT_EQ(writes.size(), 3);
  EXPECT_EQ(writes[1].stream, b);
  EXPECT_TRUE(writes[0].HappensBefore(writes[1]));
  EXPECT_TRUE(Unordered(writes[1], writes[2]));
}

TEST_F(ControlTest, MemoryIsLimitedAndCounted) {
  const size_t used = Fake().Live().device_bytes;
  size_t left = 0;
  size_t size = 0;
  Ok(cuMemGetInfo(&left, &size));
  Fake().SetMemorySize(0, size - left + 100);
  CUdeviceptr x = Allocate(100);
  EXPECT_EQ(Fake().Live().device_bytes, used + 100);
  CUdeviceptr more = 0;
  EXPECT_EQ(cuMemAllocAsync(&more, 1, a), CUDA_ERROR_OUT_OF_MEMORY);
  Ok(cuMemFreeAsync(x, a));
  EXPECT_EQ(Fake().Live().device_bytes, used);
  Ok(cuMemAllocAsync(&more, 1, a));
  Fake().SetMemorySize(0, size);
}

TEST_F(ControlTest, ALibrarysWorkIsCheckedByWhatItDeclares) {
  const CUdeviceptr x = Allocate();
  void* bytes = reinterpret_cast<void*>(x);
  Ok(Fake().Launch("library", a, {}, {{bytes, 2}}, [=] { std::memset(bytes, 9, 2); }));
  EXPECT_THAT(Fetch<char>(x, 2), Each(9));
  Ok(Fake().Launch("library", a, {{bytes, 2}}, {}, [] {}));
  Write(b, x);
  ExpectViolation("race.*'library'");
}

TEST(EnvironmentTest, ItSetsTheDevicesAndTheVersion) {
  WEFT_SKIP_WITHOUT_FAKE();
  const auto expect = [](const char* variable, const char* value, const char* reason) {
    InFreshProcess([&] {
      setenv(variable, value, 1);
      EXPECT_THAT(WhyNotGpus(2), testing::HasSubstr(reason));
    });
  };
  expect("WEFT_FAKE_CUDA_DEVICES", "0", "CUDA_ERROR_NO_DEVICE");
  expect("WEFT_FAKE_CUDA_DEVICES", "1", "needs 2 GPUs, and found 1");
  expect("WEFT_FAKE_CUDA_VERSION", "12040", "it supports 12.4");
}

TEST(SupportTest, AFailureInAFreshProcessFailsTheTest) {
  const auto fail = [] { InFreshProcess([] { ADD_FAILURE() << "the reason"; }); };
  // In that process, the failure must not be intercepted.
  if (!GTEST_FLAG_GET(internal_run_death_test).empty()) fail();
  EXPECT_NONFATAL_FAILURE(fail(), "the reason");
}

}  // namespace
}  // namespace weft::fake_cuda
