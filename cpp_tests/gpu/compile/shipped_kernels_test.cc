#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "scratch_folder.h"
#include "weft/gpu/compile/image.h"

namespace weft::gpu {
namespace {

// The BUILD file puts them under the working folder.
TEST(ShippedKernelsTest, EachCompilesForSm80AndSm90) {
  int count = 0;
  for (const std::filesystem::path& path : std::filesystem::recursive_directory_iterator(".")) {
    if (path.extension() != ".cu") continue;
    ++count;
    const std::string code = ReadFile(path);
    for (const int architecture : {80, 90}) {
      EXPECT_THAT(ImageRecipe({.code = code, .name = path}, architecture).Build(DiskCache("")),
                  testing::HasSubstr(".text."))
          << path;
    }
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace weft::gpu
