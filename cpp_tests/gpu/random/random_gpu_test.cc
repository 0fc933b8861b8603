// Random programs with GPU ops must agree with the oracle, break none of the fake driver's rules,
// and leave nothing behind. For a longer search, set WEFT_RANDOM_PROGRAMS to the number of seeds.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <thread>

#include "weft/cpp_tests/gpu/random/gpu_model.h"
#include "weft/cpp_tests/gpu/streams/gpu_fixture.h"
#include "weft/executor/trace.h"

namespace weft::test {
namespace {

// They repeat, so that sequences are captured and replayed, and change, so that few graphs fit.
constexpr std::array kArguments = {0, 0, 0, 0, 0, 0, 1, 0, 1, 1, 3, 1};

// The parameter is the number of threads, or 0 for the single-threaded queue.
class RandomGpuTest : public testing::TestWithParam<int> {
 protected:
  void SetUp() override { WEFT_SKIP_WITHOUT_GPUS(1); }

  // Runs `check` for each argument of each program.
  void ForEachCall(uint32_t seeds, const std::function<void()>& check) {
    if (std::getenv("WEFT_SANITIZER") != nullptr) seeds /= 2;
    if (const char* wanted = std::getenv("WEFT_RANDOM_PROGRAMS")) seeds = std::stoi(wanted);
    model_.emplace(HostOptions{.threads = GetParam(), .single_threaded_queue = GetParam() == 0});
    // Each number of threads has programs of its own, as does each --gtest_random_seed.
    for (uint32_t i = 0; i < seeds && !HasFailure(); ++i) {
      seed_ = ((GTEST_FLAG_GET(random_seed) + i) * 4) + GetParam();
      SCOPED_TRACE("seed " + std::to_string(seed_));
      if (HasFake()) Fake().SetSeed(seed_ + 1);
      builder_ = RandomGpuProgram(seed_, model_->devices(), lends_);
      program_ = builder_.Load(host()).value();
      for (call_ = 0; call_ < kArguments.size() && !HasFailure(); ++call_) {
        SCOPED_TRACE("call " + std::to_string(call_));
        check();
        ASSERT_TRUE(host().Quiesce(Patience()));
      }
      program_.reset();
      if (HasFake()) {
        EXPECT_THAT(Fake().TakeViolations(), IsEmpty());
      }
      for (int device = 0; device < model_->devices(); ++device)
        EXPECT_EQ(gpu::GetUsage(device)->bytes_in_use, 0);
    }
  }

  void TearDown() override {
    if (!model_) return;
    program_.reset();
    model_.reset();
    ExpectNothingLeftOnGpus();
  }

  static bool HasFake() { return fake_cuda::FindControl() != nullptr; }
  HostContext& host() { return model_->host(); }
  int32_t argument() const { return kArguments[call_]; }
  // Differs from call to call.
  uint32_t Below(size_t bound, int32_t salt = 0) const {
    return static_cast<uint32_t>(Mix(Mix(seed_, call_), salt)) % bound;
  }
  std::vector<AsyncValue> Start(int32_t x, const RequestContext* request = nullptr) {
    return program_->Find("main")
        ->Start(std::array<AsyncValue, 1>{MakeValue<int32_t>(x)}, request)
        .value();
  }

  void ExpectAsPredicted(const std::vector<AsyncValue>& results) {
    ASSERT_TRUE(host().Quiesce(Patience()));
    const Prediction expected = PredictOnGpu(builder_.def(), argument());
    const Observations observed = model_->TakeObservations();
    EXPECT_EQ(OutcomesOf(results), expected.results);
    EXPECT_EQ(observed.runs, expected.observations.runs);
    EXPECT_EQ(observed.diagnostics, expected.observations.diagnostics);
  }

  // Each result is as predicted, or has an error with `excuse` in it. No kernel sees a wrong
  // number. Returns whether any that should have run did not.
  bool ExpectPartOfPrediction(const std::vector<AsyncValue>& results, const std::string& excuse) {
    EXPECT_TRUE(host().Quiesce(Patience()));
    const Prediction expected = PredictOnGpu(builder_.def(), argument());
    const Observations observed = model_->TakeObservations();
    EXPECT_TRUE(std::ranges::includes(expected.observations.runs, observed.runs));
    for (size_t i = 0; i < results.size(); ++i) {
      const std::string status = results[i].status().ToString();
      if (status.find(excuse) != std::string::npos) continue;
      EXPECT_EQ(OutcomesOf({results[i]})[0], expected.results[i]) << status;
    }
    return observed.runs != expected.observations.runs;
  }

  std::optional<GpuModel> model_;
  ProgramBuilder builder_;
  std::optional<Program> program_;
  uint32_t seed_ = 0;
  size_t call_ = 0;
  bool lends_ = true;
};

TEST_P(RandomGpuTest, RepeatedCallsAreReplayedAndAgreeWithTheOracle) {
  const uint64_t replays = Usage().graphs_replayed;
  ForEachCall(20, [&] { ExpectAsPredicted(Start(argument())); });
  EXPECT_GT(Usage().graphs_replayed, replays + 30);
}

TEST_P(RandomGpuTest, OverlappingCallsDoNotDisturbEachOther) {
  const uint64_t replays = Usage().graphs_replayed;
  ForEachCall(10, [&] {
    const std::array arguments = {argument(), 0, 1};
    std::array<std::vector<AsyncValue>, arguments.size()> results;
    {
      // With nothing finished, only weft's own waits order the calls' work.
      std::optional<fake_cuda::PausedDevices> paused;
      if (Below(2) == 0) paused.emplace();
      std::vector<std::jthread> callers;
      for (size_t i = 0; i < arguments.size(); ++i) {
        const auto call = [&, i] { results[i] = Start(arguments[i]); };
        GetParam() == 0 ? call() : void(callers.emplace_back(call));
      }
    }
    ASSERT_TRUE(host().Quiesce(Patience()));
    Observations all;
    for (size_t i = 0; i < arguments.size(); ++i) {
      Prediction expected = PredictOnGpu(builder_.def(), arguments[i]);
      EXPECT_EQ(OutcomesOf(results[i]), expected.results);
      all.runs.merge(expected.observations.runs);
      all.diagnostics.merge(expected.observations.diagnostics);
    }
    const Observations observed = model_->TakeObservations();
    EXPECT_EQ(observed.runs, all.runs);
    EXPECT_EQ(observed.diagnostics, all.diagnostics);
  });
  EXPECT_GT(Usage().graphs_replayed, replays);
}

TEST_P(RandomGpuTest, CancellationOnlyRemovesWork) {
  int cut_short = 0;
  ForEachCall(10, [&] {
    const RequestContext request;
    const size_t runs = PredictOnGpu(builder_.def(), argument()).observations.runs.size();
    model_->AfterRuns(1 + Below(runs + 1), [=] { request.Cancel(); });
    cut_short += ExpectPartOfPrediction(Start(argument(), &request), "ancelled") ? 1 : 0;
  });
  EXPECT_GT(cut_short, 0);
}

TEST_P(RandomGpuTest, TracingChangesNothing) {
  ForEachCall(4, [&] {
    const RequestContext request;
    const Trace trace(*program_, request, Trace::Level::kEverything);
    ExpectAsPredicted(Start(argument(), &request));
  });
}

TEST_P(RandomGpuTest, RunningOutOfMemoryFailsOnlyThatCall) {
  const size_t usual_limit = Usage().byte_limit;
  int cut_short = 0;
  ForEachCall(10, [&] {
    const bool is_tight = Below(4) != 0;
    const size_t limit = is_tight ? 1024 * (1 + Below(16, 1)) : usual_limit;
    ASSERT_EQ(gpu::SetMemoryLimit(limit).ToString(), "OK");
    if (!is_tight) return ExpectAsPredicted(Start(argument()));
    cut_short += ExpectPartOfPrediction(Start(argument()), "out of memory") ? 1 : 0;
    EXPECT_LE(Usage().bytes_in_use + Usage().bytes_cached, limit);
  });
  EXPECT_EQ(gpu::SetMemoryLimit(usual_limit).ToString(), "OK");
  EXPECT_GT(cut_short, 0);
}

TEST_P(RandomGpuTest, TrimmingDuringACallChangesNothing) {
  ForEachCall(6, [&] {
    const std::jthread trimmer([] { EXPECT_EQ(gpu::TrimMemory().ToString(), "OK"); });
    ExpectAsPredicted(Start(argument()));
  });
}

TEST_P(RandomGpuTest, ADriverCallThatFailsCostsOnlyWhatDependsOnIt) {
  WEFT_SKIP_WITHOUT_FAKE();
  constexpr std::array kFunctions = {
      "cuEventCreate",        "cuEventRecord",           "cuGraphInstantiate", "cuGraphLaunch",
      "cuLaunchKernel",       "cuMemAllocFromPoolAsync", "cuMemHostAlloc",     "cuMemcpyDtoDAsync",
      "cuMemcpyDtoHAsync",    "cuMemcpyHtoDAsync",       "cuMemcpyPeerAsync",  "cuMemsetD32Async",
      "cuStreamBeginCapture", "cuStreamCreate",          "cuStreamWaitEvent"};
  // If the end of a loan cannot be recorded, weft keeps that memory for good.
  lends_ = false;
  int cut_short = 0;
  ForEachCall(15, [&] {
    if (Below(4) == 0) return ExpectAsPredicted(Start(argument()));
    for (const int32_t salt : {1, 2, 3}) {
      Fake().FailCalls(kFunctions[Below(kFunctions.size(), salt)], CUDA_ERROR_UNKNOWN,
                       1 + Below(12, -salt));
    }
    cut_short += ExpectPartOfPrediction(Start(argument()), "CUDA_ERROR_UNKNOWN") ? 1 : 0;
    Fake().Reset();
  });
  EXPECT_GT(cut_short, 0);
}

TEST_P(RandomGpuTest, AFaultDuringACallGivesNoWrongNumberAndNoHang) {
  WEFT_SKIP_WITHOUT_FAKE();
  for (const int device : {0, 1}) {
    fake_cuda::InFreshProcess([&] {
      // It strikes in the middle of some call, once graphs have been captured.
      const auto fault = [=] { Fake().Fault(device, CUDA_ERROR_ILLEGAL_ADDRESS); };
      bool is_set = false;
      int cut_short = 0;
      ForEachCall(12, [&] {
        const size_t runs = PredictOnGpu(builder_.def(), argument()).observations.runs.size();
        if (call_ > 5 && runs > 4 && !std::exchange(is_set, true))
          model_->AfterRuns(1 + Below(runs / 2), fault);
        cut_short += ExpectPartOfPrediction(Start(argument()), "ILLEGAL_ADDRESS") ? 1 : 0;
      });
      EXPECT_GT(cut_short, 0);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Queues, RandomGpuTest, testing::Values(0, 1, 3));

}  // namespace
}  // namespace weft::test
