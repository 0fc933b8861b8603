#include "weft/compiler/expected_errors.h"

#include <gtest/gtest.h>

#include <fstream>
#include <string>
#include <vector>

namespace weft {
namespace {

constexpr std::string_view kSource =
    "\xEF\xBB\xBF// expected-error @+1 {{runtime error: bad}}\r\n"
    "first\r\n"
    "second // expected-error {{worse}}\r\n";

Status ErrorAt(std::string_view file, uint32_t line, std::string_view message) {
  return Status(StatusCode::kInternal, message).At({file, line, 1});
}

// What is printed, and then "passed" or "failed".
std::string Check(const std::vector<Status>& errors) {
  testing::internal::CaptureStderr();
  ExpectedErrors expected;
  expected.AddSource("t.mlir", kSource);
  for (const Status& error : errors) expected.Report(error);
  const bool passed = expected.Verify();
  return testing::internal::GetCapturedStderr() + (passed ? "passed" : "failed");
}

TEST(ExpectedErrorsTest, MatchedErrorsPrintNothingHoweverOftenTheyCome) {
  const std::string path = testing::TempDir() + "caf\u00e9 one.mlir";
  std::ofstream(path) << kSource;
  for (const std::string& file : {std::string("t.mlir"), path}) {
    const Status bad = ErrorAt(file, 2, "bad luck");
    EXPECT_EQ(Check({bad, bad, ErrorAt(file, 3, "even worse")}), "passed");
  }
}

TEST(ExpectedErrorsTest, ARunWithoutErrorsPassesWhateverTheCommentsSay) {
  EXPECT_EQ(Check({}), "passed");
}

TEST(ExpectedErrorsTest, UnexpectedAndMissingErrorsFail) {
  const std::string report = Check({ErrorAt("t.mlir", 2, "other")});
  EXPECT_TRUE(
      report.starts_with("t.mlir:2:1: error: unexpected error: runtime error: other\nfirst"))
      << report;
  EXPECT_NE(report.find("expected error \"worse\" was not produced"), std::string::npos);
  EXPECT_TRUE(report.ends_with("failed"));
}

TEST(ExpectedErrorsTest, AnErrorThatPointsIntoNoTextNeverMatches) {
  for (const Status& error :
       {Status(StatusCode::kInternal, "bad"), ErrorAt("missing", 2, "bad"),
        ErrorAt(testing::TempDir(), 2, "bad"), ErrorAt("t.mlir", 99, "bad")}) {
    const std::string report = Check({error});
    EXPECT_NE(report.find("unexpected error: runtime error: bad"), std::string::npos) << report;
    EXPECT_TRUE(report.ends_with("failed"));
  }
}

}  // namespace
}  // namespace weft
