#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <future>
#include <stdexcept>
#include <string>

#include "weft/tools/common/error_printer.h"
#include "weft/tools/common/files.h"
#include "weft/tools/common/watchdog.h"

namespace weft::tools {
namespace {

Status ErrorAt(uint32_t line, uint32_t column, std::string_view message = "bad") {
  return Status(StatusCode::kInternal, message).At({"p.mlir", line, column});
}

std::string FormatIn(const std::string& source, const Status& error) {
  ErrorPrinter errors("tool");
  errors.AddSource({"p.mlir", source});
  return errors.Format(error);
}

TEST(ErrorPrinterTest, TheCaretFollowsTabsAndAccents) {
  EXPECT_EQ(FormatIn("first\r\n\té x\r\n", ErrorAt(2, 5)),
            "p.mlir:2:5: error: bad\n\té x\n\t  ^\n");
}

TEST(ErrorPrinterTest, APlacePastTheSourceHasNoExcerpt) {
  EXPECT_EQ(FormatIn("only", ErrorAt(9, 1)), "p.mlir:9:1: error: bad\n");
  EXPECT_EQ(FormatIn("only", ErrorAt(1, 99)), "p.mlir:1:99: error: bad\nonly\n    ^\n");
}

TEST(ErrorPrinterTest, ALongLineIsCutAroundTheCaret) {
  const std::string side(80, '-');
  EXPECT_EQ(FormatIn(std::string(5000, '-') + "X" + std::string(5000, '-'), ErrorAt(1, 5001)),
            "p.mlir:1:5001: error: bad\n..." + side + "X" + side.substr(1) + "...\n" +
                std::string(83, ' ') + "^\n");
}

TEST(ErrorPrinterTest, TerminalCommandsAreNotPassedOn) {
  EXPECT_EQ(FormatIn("\x1b[2J", ErrorAt(1, 1, "a\x07")), "p.mlir:1:1: error: a?\n?[2J\n^\n");
}

TEST(ErrorPrinterTest, ThreadsThatReportTheSameErrorsShowEachOnce) {
  ErrorPrinter errors("tool");
  const auto count_lines = [&] {
    std::string text;
    for (uint32_t line = 1; line <= 200; ++line) text += errors.Format(ErrorAt(line, 1));
    return std::ranges::count(text, '\n');
  };
  auto other = std::async(std::launch::async, count_lines);
  const auto own = count_lines();
  EXPECT_EQ(own + other.get(), 200);
}

TEST(WriteOutputTest, AnInterruptedWriteLeavesNoFile) {
  const std::filesystem::path folder = testing::TempDir() + "interrupted";
  std::filesystem::create_directory(folder);
  const auto write_half = [](const ByteSink& sink) {
    sink("half");
    throw std::runtime_error("interrupted");
  };
  EXPECT_THROW((void)WriteOutput(folder / "out", write_half), std::runtime_error);
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST(WatchdogTest, ExpiresNoSoonerThanTheLimitAfterARestart) {
  constexpr std::chrono::milliseconds kLimit(50);
  std::promise<Watchdog::Clock::time_point> expired;
  auto expiry = expired.get_future();
  const auto started = Watchdog::Clock::now();
  Watchdog watchdog(kLimit, [&] { expired.set_value(Watchdog::Clock::now()); });
  expiry.wait_for(kLimit / 5);
  const auto restarted = Watchdog::Clock::now();
  watchdog.Restart();
  // A stalled thread may restart it too late.
  const bool in_time = Watchdog::Clock::now() < started + kLimit;
  EXPECT_GE(expiry.get(), (in_time ? restarted : started) + kLimit);
}

TEST(WatchdogTest, StopsWithoutWaitingForItsLimit) {
  bool expired = false;
  {
    const Watchdog watchdog(std::chrono::hours(1), [&] { expired = true; });
  }
  EXPECT_FALSE(expired);
}

}  // namespace
}  // namespace weft::tools
