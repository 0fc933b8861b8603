#include "weft/cpp_tests/gpu/fake/support.h"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "weft/gpu/driver/driver.h"

namespace weft::fake_cuda {
namespace {

void FailOnViolations() {
  if (FindControl() == nullptr) return;
  Fake().Reset();
  for (const std::string& violation : Fake().TakeViolations()) ADD_FAILURE() << violation;
}

class Listener final : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    if (FindControl() != nullptr) Fake().CollectViolations();
  }
  void OnTestEnd(const testing::TestInfo& /*test*/) override { FailOnViolations(); }
};

// A fresh process shares the folder of the one that started it.
class CacheFolder final : public testing::Environment {
  void SetUp() override {
    if (!GTEST_FLAG_GET(internal_run_death_test).empty()) return;
    path_ = testing::TempDir() + "cacheXXXXXX";
    ASSERT_NE(mkdtemp(path_.data()), nullptr) << "cannot create " << path_;
    setenv("XDG_CACHE_HOME", path_.c_str(), 1);
  }
  void TearDown() override { std::filesystem::remove_all(path_); }

  std::string path_;
};

[[maybe_unused]] const bool kInstalled = [] {
  testing::UnitTest::GetInstance()->listeners().Append(new Listener);
  testing::AddGlobalTestEnvironment(new CacheFolder);
  return true;
}();

// GoogleTest neither prints failures nor calls listeners in the process of a death test.
[[noreturn]] void RunAndExit(const std::function<void()>& body) {
  if (FindControl() != nullptr) Fake().CollectViolations();
  body();
  FailOnViolations();
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
  std::fflush(nullptr);
  std::_Exit(result.Failed() ? 1 : 0);
}

}  // namespace

std::string WhyNotGpus(int count) {
  try {
    gpu::LoadDriver();
  } catch (const StatusError& error) {
    return error.what();
  }
  int found = 0;
  gpu::driver.cuDeviceGetCount(&found);
  if (found >= count) return "";
  return "this test needs " + std::to_string(count) + " GPUs, and found " + std::to_string(found);
}

PausedDevices::PausedDevices() {
  if (FindControl() != nullptr) Fake().Pause();
}

PausedDevices::~PausedDevices() {
  if (FindControl() != nullptr) Fake().Resume();
}

void InFreshProcess(const std::function<void()>& body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(RunAndExit(body), testing::ExitedWithCode(0), "");
}

}  // namespace weft::fake_cuda
