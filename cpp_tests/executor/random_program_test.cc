// Every plan, on every kind of queue, must agree with the oracle. For a longer search, set
// WEFT_RANDOM_PROGRAMS to the number of seeds.
#include "weft/cpp_tests/executor/random_program.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <tuple>

#include "gtest/gtest.h"
#include "weft/cpp_tests/executor/executor_fixture.h"
#include "weft/cpp_tests/executor/oracle.h"
#include "weft/executor/trace.h"

namespace weft::test {
namespace {

// The first two calls are measured, and the rest use the plan made from that.
constexpr int32_t kCalls = 4;

// The parameter is the number of threads, or 0 for the single-threaded queue.
class RandomProgramTest : public testing::TestWithParam<int> {
 protected:
  // Runs `check` several times on each program.
  void ForEachCall(const std::function<void()>& check) {
    const char* wanted = std::getenv("WEFT_RANDOM_PROGRAMS");
    const uint32_t seeds = wanted != nullptr ? std::stoi(wanted) : 100;
    model_.emplace(HostOptions{.threads = GetParam(), .single_threaded_queue = GetParam() == 0});
    for (seed_ = 0; seed_ < seeds && !HasFailure(); ++seed_) {
      SCOPED_TRACE("seed " + std::to_string(seed_));
      builder_ = RandomProgram(seed_);
      program_ = builder_.Load(host()).value();
      for (argument_ = 0; argument_ < kCalls; ++argument_) {
        check();
        ASSERT_TRUE(host().Quiesce(Patience()));
        ASSERT_EQ(LiveAsyncValueCount(), 0);
      }
    }
  }

  HostContext& host() { return model_->host(); }
  Prediction Expected(bool holding = false) const {
    return Predict(builder_.def(), builder_.def().functions.size() - 1, argument_, holding);
  }
  std::vector<AsyncValue> Start(const RequestContext* request = nullptr) {
    return program_->Find("main")
        ->Start(std::array<AsyncValue, 1>{MakeValue<int32_t>(argument_)}, request)
        .value();
  }

  void ExpectAllDone(const Prediction& expected) {
    ASSERT_TRUE(host().Quiesce(Patience()));
    const Observations observed = model_->TakeObservations();
    EXPECT_EQ(observed.runs, expected.observations.runs);
    EXPECT_EQ(observed.diagnostics, expected.observations.diagnostics);
  }

  std::optional<Model> model_;
  ProgramBuilder builder_;
  std::optional<Program> program_;
  uint32_t seed_ = 0;
  int32_t argument_ = 0;
};

TEST_P(RandomProgramTest, HeldValuesDelayOnlyWhatDependsOnThem) {
  ForEachCall([&] {
    model_->Hold();
    const std::vector<AsyncValue> results = Start();
    const Prediction meanwhile = Expected(true);
    for (size_t i = 0; i < results.size(); ++i) {
      if (meanwhile.results[i].state == Outcome::kPending) continue;
      EXPECT_TRUE(host().Await(std::span(&results[i], 1), Patience()));
    }
    EXPECT_EQ(OutcomesOf(results), meanwhile.results);

    model_->Release();
    const Prediction expected = Expected();
    ExpectAllDone(expected);
    EXPECT_EQ(OutcomesOf(results), expected.results);
  });
}

TEST_P(RandomProgramTest, TypedCallsGiveTheResultsOrTheFirstError) {
  ForEachCall([&] {
    const auto found = program_->Call<std::tuple<int32_t, int32_t, int32_t>>("main", argument_);
    const Prediction expected = Expected();
    ExpectAllDone(expected);
    const std::vector<Outcome>& wanted = expected.results;
    const auto error = std::ranges::find(wanted, Outcome::kError, &Outcome::state);
    ASSERT_EQ(found.ok(), error == wanted.end());
    if (found.ok()) {
      EXPECT_EQ(*found, std::tuple(wanted[0].number, wanted[1].number, wanted[2].number));
    } else {
      EXPECT_EQ(found.status().location().value().line, error->number);
    }
  });
}

TEST_P(RandomProgramTest, CancellationOnlyRemovesWork) {
  ForEachCall([&] {
    const Prediction expected = Expected();
    const RequestContext request;
    model_->AfterRuns(
        1 + (Mix(seed_, argument_) & 0xffff) % (expected.observations.runs.size() + 1),
        [=] { request.Cancel(); });
    const std::vector<AsyncValue> results = Start(&request);
    ASSERT_TRUE(host().Quiesce(Patience()));
    const Observations observed = model_->TakeObservations();
    EXPECT_TRUE(std::ranges::includes(expected.observations.runs, observed.runs));
    EXPECT_TRUE(std::ranges::includes(expected.observations.diagnostics, observed.diagnostics));
    const std::vector<Outcome> outcomes = OutcomesOf(results);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].status().code() != StatusCode::kCancelled) {
        EXPECT_EQ(outcomes[i], expected.results[i]);
      }
    }
  });
}

TEST_P(RandomProgramTest, TracingChangesNothingAndSeesEveryKernel) {
  ForEachCall([&] {
    const RequestContext request;
    const Trace trace(*program_, request, Trace::Level::kEverything);
    const std::vector<AsyncValue> results = Start(&request);
    const Prediction expected = Expected();
    ExpectAllDone(expected);
    EXPECT_EQ(OutcomesOf(results), expected.results);
    EXPECT_TRUE(trace.Pending().empty());

    const TraceReport report = trace.Report();
    std::map<uint32_t, uint64_t> traced;
    for (const OpCost& cost : report.costs) traced[report.ops[cost.op].location.line] = cost.runs;
    std::map<uint32_t, uint64_t> ran;
    for (const auto& [line, operand] : expected.observations.runs) ++ran[line];
    EXPECT_TRUE(std::ranges::includes(traced, ran));
    for (const TraceFlow flow : report.flows)
      EXPECT_LE(report.spans[flow.from].start_ns, report.spans[flow.to].start_ns);
  });
}

INSTANTIATE_TEST_SUITE_P(Queues, RandomProgramTest, testing::Values(0, 1, 3));

}  // namespace
}  // namespace weft::test
