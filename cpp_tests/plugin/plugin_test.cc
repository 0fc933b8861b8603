#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <tuple>

#include "weft/kernel_runner_matchers.h"
#include "weft/plugin_loader.h"

namespace weft {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::string Library(const std::string& name) { return "cpp_tests/plugin/" + name + ".so"; }

class PluginTest : public testing::Test {
 protected:
  int32_t RunSeven() { return KernelRunner("c.seven", &host_).RunAndGetResult<int32_t>(); }

  HostContext host_;
};

TEST_F(PluginTest, RunsAKernelWrittenInC) {
  ASSERT_THAT(LoadPlugin(host_, Library("in_c")), IsOk());
  EXPECT_EQ(RunSeven(), 7);
}

TEST_F(PluginTest, LoadsIntoSeveralHosts) {
  ASSERT_THAT(LoadPlugin(HostContext(), Library("in_c")), IsOk());
  ASSERT_THAT(LoadSharedLibrary(host_, Library("in_c")), IsOk());
  EXPECT_EQ(RunSeven(), 7);
}

TEST_F(PluginTest, ABareNameIsAFileInTheWorkingFolder) {
  const std::filesystem::path start = std::filesystem::current_path();
  const std::filesystem::path folder = testing::TempDir();
  std::filesystem::copy_file(Library("in_c"), folder / "un café.so",
                             std::filesystem::copy_options::skip_existing);
  std::filesystem::current_path(folder);
  const Status status = LoadPlugin(host_, "un café.so");
  EXPECT_THAT(LoadSharedLibrary(HostContext(), "un café.so"), IsOk());
  std::filesystem::current_path(start);
  ASSERT_THAT(status, IsOk());
  EXPECT_EQ(RunSeven(), 7);
}

TEST_F(PluginTest, PluginsMayUseTheSameCppNames) {
  ASSERT_THAT(LoadSharedLibrary(host_, Library("small_twin")), IsOk());
  ASSERT_THAT(LoadSharedLibrary(host_, Library("large_twin")), IsOk());
  const auto sizes = [&](const char* kernel) {
    return KernelRunner(kernel, &host_).RunAndGetResults<uint32_t, uint32_t>();
  };
  EXPECT_EQ(sizes("twin.sizes1"), std::tuple(4U, 4U));
  EXPECT_EQ(sizes("twin.sizes100"), std::tuple(400U, 400U));
}

TEST_F(PluginTest, RefusesAnotherVersion) {
  EXPECT_THAT(LoadPlugin(host_, Library("next_abi")),
              StatusIs(StatusCode::kFailedPrecondition,
                       AllOf(StartsWith(Library("next_abi")),
                             HasSubstr("built for version " + std::to_string(WEFT_ABI_VERSION + 1)),
                             HasSubstr("has version " + std::to_string(WEFT_ABI_VERSION)))));
  EXPECT_THAT(LoadPlugin(host_, Library("longer_api")),
              StatusIs(StatusCode::kFailedPrecondition, HasSubstr("a later version of weft")));
  EXPECT_THAT(host_.ListKernels(), IsEmpty());
}

TEST_F(PluginTest, NamesADuplicateKernel) {
  ASSERT_THAT(LoadPlugin(host_, Library("in_c")), IsOk());
  EXPECT_THAT(LoadPlugin(host_, Library("in_c")),
              StatusIs(StatusCode::kAlreadyExists,
                       AllOf(StartsWith(Library("in_c")), HasSubstr("'c.seven'"))));
  EXPECT_EQ(RunSeven(), 7);
}

TEST_F(PluginTest, APluginThatFailsAddsNothing) {
  EXPECT_THAT(LoadPlugin(host_, Library("failing")),
              StatusIs(StatusCode::kInternal, Library("failing") + ": no licence file"));
  EXPECT_THAT(host_.ListKernels(), IsEmpty());
}

TEST_F(PluginTest, SaysWhyAFileCannotBeLoaded) {
  EXPECT_THAT(LoadPlugin(host_, Library("absent")),
              StatusIs(StatusCode::kInvalidArgument,
                       AllOf(StartsWith(Library("absent")), HasSubstr("No such file"))));
  const std::string text = testing::TempDir() + "text.so";
  std::ofstream(text) << std::string(1000, 'x');
  EXPECT_THAT(LoadPlugin(host_, text), StatusIs(StatusCode::kInvalidArgument, HasSubstr("ELF")));
  EXPECT_THAT(LoadPlugin(host_, ""), StatusIs(StatusCode::kInvalidArgument, HasSubstr("empty")));
}

TEST_F(PluginTest, LoadSharedLibrarySearchesForANameThatIsNoFile) {
  EXPECT_THAT(LoadSharedLibrary(host_, "libm.so.6"), IsOk());
}

TEST_F(PluginTest, RefusesAFileThatIsCutShort) {
  for (const size_t size : {100, 1000, 4097}) {
    std::string start(size, '\0');
    ASSERT_TRUE(std::ifstream(Library("small_twin")).read(start.data(), std::ssize(start)));
    const std::string path = testing::TempDir() + "cut.so";
    std::ofstream(path) << start;
    const auto refused =
        StatusIs(StatusCode::kInvalidArgument, AllOf(StartsWith(path), HasSubstr("cut short")));
    EXPECT_THAT(LoadPlugin(host_, path), refused);
    EXPECT_THAT(LoadSharedLibrary(host_, path), refused);
  }
}

TEST_F(PluginTest, OnlyLoadSharedLibraryAcceptsAPlainLibrary) {
  EXPECT_THAT(LoadPlugin(host_, Library("plain")),
              StatusIs(StatusCode::kNotFound, HasSubstr("WEFT_PLUGIN")));
  EXPECT_THAT(LoadSharedLibrary(host_, Library("plain")), IsOk());
  EXPECT_NE(dlsym(RTLD_DEFAULT, "PlainFunction"), nullptr);
}

TEST_F(PluginTest, ExplainsALibraryBuiltForTfrt) {
  EXPECT_THAT(LoadSharedLibrary(host_, Library("for_tfrt")),
              StatusIs(StatusCode::kFailedPrecondition, HasSubstr("RegisterKernels")));
}

}  // namespace
}  // namespace weft
