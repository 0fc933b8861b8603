#include "weft/gpu/compile/disk_cache.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "scratch_folder.h"
#include "weft/gpu/compile/digest.h"

namespace weft::gpu {
namespace {

namespace fs = std::filesystem;
using testing::IsEmpty;
using testing::SizeIs;
using Parts = std::vector<std::string_view>;

TEST(DigestTest, IsBlake3) {
  // The algorithm's published hash of no bytes.
  EXPECT_EQ(Digest({}), "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262");
}

TEST(DigestTest, DependsOnWherePartsEnd) {
  EXPECT_NE(Digest(Parts{"ab", "c"}), Digest(Parts{"a", "bc"}));
}

TEST(DiskCacheTest, GivesBackAnyBytes) {
  const fs::path folder = ScratchFolder() / "not" / "there";
  const std::string value("a\0\r\n\xFF", 5);
  EXPECT_EQ(DiskCache(folder).Find("key"), std::nullopt);
  DiskCache(folder).Store("key", value);
  EXPECT_EQ(DiskCache(folder).Find("key"), value);
  EXPECT_THAT(FilesIn(folder), SizeIs(1));
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST(DiskCacheTest, IgnoresAnEntryThatIsCutShortOrChangedAnywhere) {
  const fs::path folder = ScratchFolder();
  const DiskCache cache(folder);
  cache.Store("key", "some code");
  const std::string whole = ReadFile(folder / "key");
  for (size_t i = 0; i < whole.size(); ++i) {
    WriteFile(folder / "key", whole.substr(0, i));
    EXPECT_EQ(cache.Find("key"), std::nullopt) << "cut at " << i;
    std::string changed = whole;
    changed[i] ^= 1;
    WriteFile(folder / "key", changed);
    EXPECT_EQ(cache.Find("key"), std::nullopt) << "changed at " << i;
  }
  WriteFile(folder / "other", whole);
  EXPECT_EQ(cache.Find("other"), std::nullopt);
}

TEST(DiskCacheTest, KeepsNothingWhereItCannotWrite) {
  const fs::path folder = ScratchFolder();
  WriteFile(folder / "file", "");
  fs::create_directory(folder / "key");
  for (const fs::path& unusable : {folder / "file" / "cache", folder, fs::path()}) {
    DiskCache(unusable).Store("key", "value");
    EXPECT_EQ(DiskCache(unusable).Find("key"), std::nullopt) << unusable;
  }
  EXPECT_THAT(FilesIn(folder), SizeIs(2));
}

TEST(DiskCacheTest, DropsWhatHasGoneUnusedForLongest) {
  const std::string value(1000, 'x');
  const DiskCache cache(ScratchFolder(), 3 * (value.size() + kDigestSize));
  for (const char* key : {"a", "b", "c"}) cache.Store(key, value);
  EXPECT_EQ(cache.Find("a"), value);
  cache.Store("d", value);
  EXPECT_EQ(cache.Find("b"), std::nullopt);
  for (const char* key : {"a", "c", "d"}) EXPECT_EQ(cache.Find(key), value) << key;
}

TEST(DiskCacheTest, SkipsAValueThatIsOverTheLimit) {
  const fs::path folder = ScratchFolder();
  DiskCache(folder, 100).Store("key", std::string(100, 'x'));
  EXPECT_THAT(FilesIn(folder), IsEmpty());
}

TEST(DiskCacheTest, ProcessesThatShareAnEntryAlwaysSeeAllOfOneValue) {
  const fs::path folder = ScratchFolder();
  const DiskCache cache(folder);
  std::vector<pid_t> children;
  for (const char letter : {'a', 'b', 'c', 'd'}) {
    children.push_back(fork());
    if (children.back() != 0) continue;
    for (int i = 0; i < 50; ++i) {
      cache.Store("key", std::string(100'000, letter));
      const std::optional<std::string> found = cache.Find("key");
      if (!found || *found != std::string(100'000, found->front())) _exit(1);
    }
    _exit(0);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_THAT(FilesIn(folder), SizeIs(1));
}

TEST(DiskCacheTest, TheUsersIsUnderXdgCacheHomeOrElseHome) {
  const fs::path folder = ScratchFolder();
  setenv("HOME", folder.c_str(), 1);
  setenv("XDG_CACHE_HOME", (folder / "xdg").c_str(), 1);
  DiskCache::OfUser().Store("first", "");
  EXPECT_TRUE(fs::exists(folder / "xdg/weft/nvrtc/first"));
  setenv("XDG_CACHE_HOME", "relative", 1);
  DiskCache::OfUser().Store("second", "");
  EXPECT_TRUE(fs::exists(folder / ".cache/weft/nvrtc/second"));
}

}  // namespace
}  // namespace weft::gpu
