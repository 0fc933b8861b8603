// Linking this into a test binary fails every test that changes the number of live async values.
#include <gtest/gtest.h>

#include <cstdint>

#include "weft/allocator.h"

namespace weft {
namespace {

// A fixture is made after OnTestStart and destroyed before OnTestEnd, so its values count too.
class LeakCheck final : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override { before_ = LiveAsyncValueCount(); }
  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    EXPECT_EQ(LiveAsyncValueCount(), before_) << "async values outlived the test";
  }

  int64_t before_ = 0;
};

[[maybe_unused]] const bool kInstalled = [] {
  testing::UnitTest::GetInstance()->listeners().Append(new LeakCheck);
  return true;
}();

}  // namespace
}  // namespace weft
