// Tests the plugin as it ships: each test loads the library and runs one kernel.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <fstream>
#include <string>

#include "point.h"
#include "weft/kernel_runner.h"
#include "weft/kernel_runner_matchers.h"

namespace geo {
namespace {

using testing::HasSubstr;
using weft::IsOk;
using weft::IsOkAndHolds;
using weft::KernelRunner;
using weft::StatusCode;
using weft::StatusIs;

constexpr const char* kPlugin = "examples/plugin/libgeo.so";

std::string WriteFile(const std::string& name, const std::string& text) {
  const std::string path = testing::TempDir() + name;
  std::ofstream(path) << text;
  return path;
}

TEST(GeoTest, MeasuresADistance) {
  KernelRunner runner("geo.distance");
  runner.AddPlugin(kPlugin).SetArgs(Point{1, 1}, Point{4, 5});
  EXPECT_EQ(runner.RunAndGetResult<double>(), 5);
}

TEST(GeoTest, MakesAPoint) {
  KernelRunner runner("geo.point");
  runner.AddPlugin(kPlugin).SetArgs(1.0, 2.0);
  EXPECT_EQ(runner.RunAndGetResult<Point>(), (Point{1, 2}));
}

TEST(GeoTest, ScalesByItsAttribute) {
  KernelRunner runner("geo.scale");
  runner.AddPlugin(kPlugin).SetArgs(Point{1, 2}).AddAttribute(3.0);
  EXPECT_THAT(runner.TryRunAndGetResult<Point>(), IsOkAndHolds(Point{3, 6}));
}

TEST(GeoTest, NormalizesAnyPointButTheOrigin) {
  KernelRunner runner("geo.normalize");
  runner.AddPlugin(kPlugin).SetArgs(Point{0, 0});
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kInvalidArgument, HasSubstr("no direction")));

  runner.GetArgAt<Point>(0).y = -7;
  EXPECT_THAT(runner.TryRunAndGetResult<Point>(), IsOkAndHolds(Point{0, -1}));
}

TEST(GeoTest, SumsAPathAndLeaksNothing) {
  KernelRunner runner("geo.path_length");
  runner.AddPlugin(kPlugin).SetArgs(Point{0, 0}, Point{3, 4}, Point{3, 0});
  EXPECT_EQ(runner.RunAndGetResult<double>(), 9);
  EXPECT_THAT(runner.FinishAndCheckLeaks(), IsOk());
}

TEST(GeoTest, ReadsAPointFromAFile) {
  KernelRunner runner("geo.read_point");
  runner.AddPlugin(kPlugin).SetArgs(WriteFile("point", "1.5 -2\n"));
  EXPECT_EQ(runner.RunAndGetResult<Point>(), (Point{1.5, -2}));
}

TEST(GeoTest, MeasuresBetweenFilesOrNamesTheBadOne) {
  KernelRunner runner("geo.distance_between_files");
  runner.AddPlugin(kPlugin).SetArgs(WriteFile("from", "0 0"), WriteFile("to", "6 8"));
  EXPECT_EQ(runner.RunAndGetResult<double>(), 10);

  const std::string bad = WriteFile("to", "six eight");
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kNotFound, HasSubstr(bad)));
}

TEST(GeoTest, CountsAcrossRuns) {
  KernelRunner runner("geo.next_id");
  runner.AddPlugin(kPlugin);
  EXPECT_EQ(runner.RunAndGetResult<int64_t>(), 0);
  EXPECT_EQ(runner.RunAndGetResult<int64_t>(), 1);
}

Point StepRight(const Point& point) { return {point.x + 1, point.y}; }

TEST(GeoTest, IteratesAFunction) {
  KernelRunner runner("geo.iterate");
  runner.AddPlugin(kPlugin).AddKernels(
      [](weft::KernelRegistry registry) { return registry.Add<&StepRight>("test.step_right"); });
  runner.SetArgs(Point{0, 2}).AddAttribute(5).AddFunctionAttribute("test.step_right");
  EXPECT_EQ(runner.RunAndGetResult<Point>(), (Point{5, 2}));
}

}  // namespace
}  // namespace geo
