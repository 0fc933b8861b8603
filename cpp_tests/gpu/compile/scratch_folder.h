#ifndef WEFT_CPP_TESTS_GPU_COMPILE_SCRATCH_FOLDER_H_
#define WEFT_CPP_TESTS_GPU_COMPILE_SCRATCH_FOLDER_H_

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace weft::gpu {

inline std::string ReadFile(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

inline void WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

inline std::vector<std::filesystem::path> FilesIn(const std::filesystem::path& folder) {
  if (!std::filesystem::exists(folder)) return {};
  return {std::filesystem::directory_iterator(folder), {}};
}

// An empty folder for the running test, with a space and an accent in its name.
inline std::filesystem::path ScratchFolder() {
  const std::filesystem::path folder =
      testing::TempDir() + "caf\xC3\xA9 " +
      testing::UnitTest::GetInstance()->current_test_info()->name();
  std::filesystem::remove_all(folder);
  std::filesystem::create_directories(folder);
  return std::filesystem::absolute(folder);
}

}  // namespace weft::gpu

#endif  // WEFT_CPP_TESTS_GPU_COMPILE_SCRATCH_FOLDER_H_
