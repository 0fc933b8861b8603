// These use the real NVRTC.
#include "weft/gpu/compile/image.h"

#include <elf.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "scratch_folder.h"
#include "weft/status.h"

namespace weft::gpu {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

const std::string kKernel = "extern \"C\" __global__ void set(int* x) { *x = VALUE; }\n";
const std::string kSetsOne = "#define VALUE \\\n 1\n" + kKernel;

std::string Build(const ModuleSource& source, int architecture = 80, const fs::path& cache = {}) {
  return ImageRecipe(source, architecture).Build(DiskCache(cache));
}

std::string ErrorOf(const ModuleSource& source, int architecture = 80) {
  try {
    Build(source, architecture);
    return "no error";
  } catch (const StatusError& error) {
    return std::string(StatusCodeName(error.status().code())) + ": " + error.what();
  }
}

TEST(CompileTest, MakesACubinForTheArchitecture) {
  for (const int architecture : {80, 90}) {
    EXPECT_THAT(Build({.code = kSetsOne}, architecture),
                AllOf(StartsWith(ELFMAG), HasSubstr(".text.set"),
                      HasSubstr("-arch sm_" + std::to_string(architecture))));
  }
}

TEST(CompileTest, AnOptionMayChooseTheArchitecture) {
  EXPECT_THAT(Build({.code = kSetsOne, .options = {"-arch=sm_90a"}}, 90), HasSubstr("sm_90a"));
  EXPECT_THAT(Build({.code = kSetsOne, .options = {"-arch=compute_75"}}),
              HasSubstr(".target sm_75"));
}

TEST(CompileTest, AGpuThatIsNewerThanNvrtcGetsPtxAndAnOlderOneAnError) {
  EXPECT_THAT(Build({.code = kSetsOne}, 990), HasSubstr(".entry set("));
  EXPECT_THAT(ErrorOf({.code = kSetsOne}, 70), AllOf(HasSubstr("sm_70"), HasSubstr("sm_75")));
}

TEST(CompileTest, AnErrorShowsTheLogWithTheSourcesName) {
  EXPECT_THAT(ErrorOf({.code = "\n" + kKernel, .name = "my set.cu"}),
              AllOf(StartsWith("INVALID_ARGUMENT: NVRTC cannot compile 'my set.cu'"),
                    HasSubstr("my set.cu(2): error: identifier \"VALUE\" is undefined")));
  EXPECT_THAT(ErrorOf({.code = kSetsOne, .options = {"--fast"}}),
              AllOf(StartsWith("INVALID_ARGUMENT"), HasSubstr("unrecognized option --fast")));
  EXPECT_THAT(ErrorOf({.code = kSetsOne, .options = {"-dlto"}}), HasSubstr("gives no code"));
}

TEST(CompileTest, FindsTheToolkitsHeadersAndCachesWhatUsesThem) {
  const fs::path cache = ScratchFolder();
  const std::string code = R"(
    // We include three headers.
    #include <cuda_fp16.h>
    # include <cuda_bf16.h>
    #include <cuda/std/cstdint>
    extern "C" __global__ void widen(__half* a, __nv_bfloat16* b, cuda::std::int32_t i) {
      b[i] = __half2float(a[i]);
    })";
  EXPECT_THAT(Build({.code = code}, 80, cache), HasSubstr(".text.widen"));
  EXPECT_THAT(FilesIn(cache), SizeIs(1));
}

TEST(CompileTest, LineEndsAndAByteOrderMarkChangeNothing) {
  const std::string clean = Build({.code = kSetsOne});
  for (const std::string line_end : {"\r\n", "\r"}) {
    std::string saved = "\xEF\xBB\xBF";
    for (const char c : kSetsOne) saved += c == '\n' ? line_end : std::string(1, c);
    EXPECT_EQ(Build({.code = saved}), clean);
    EXPECT_EQ(Build({ModuleFormat::kPtx, saved}), kSetsOne);
  }
}

TEST(CompileTest, RefusesTextThatIsNotUtf8) {
  const std::string cubin = Build({.code = kSetsOne});
  for (const ModuleFormat format : {ModuleFormat::kCuda, ModuleFormat::kPtx}) {
    for (const std::string& code : {std::string("\xFF\xFE/\0/\0", 6), cubin, cubin.substr(0, 5)})
      EXPECT_THAT(ErrorOf({format, code, "x"}), HasSubstr("'x': it is not UTF-8 text"));
  }
}

TEST(CompileTest, PtxIsTerminatedWhereItEnds) {
  EXPECT_STREQ(Build({ModuleFormat::kPtx, std::string_view("one two", 3)}).c_str(), "one");
  EXPECT_EQ(Build({ModuleFormat::kPtx, std::string_view("one\0", 4)}), "one");
}

TEST(CompileCacheTest, AnEntryIsUsedInsteadOfTheCompiler) {
  const DiskCache cache(ScratchFolder());
  const ImageRecipe recipe({.code = kSetsOne}, 80);
  const std::string image = recipe.Build(cache);
  EXPECT_EQ(cache.Find(recipe.key().value()), image);
  cache.Store(*recipe.key(), "planted");
  EXPECT_EQ(recipe.Build(cache), "planted");
}

TEST(CompileCacheTest, ADamagedEntryIsCompiledAgainAndReplaced) {
  const fs::path cache = ScratchFolder();
  const std::string image = Build({.code = kSetsOne}, 80, cache);
  const fs::path entry = FilesIn(cache).at(0);
  const std::string whole = ReadFile(entry);
  fs::resize_file(entry, 100);
  EXPECT_EQ(Build({.code = kSetsOne}, 80, cache), image);
  EXPECT_EQ(ReadFile(entry), whole);
}

TEST(CompileCacheTest, TheKeyDependsOnEveryInput) {
  const auto key = [](const ModuleSource& source, int architecture = 80) {
    return ImageRecipe(source, architecture).key().value();
  };
  const std::set<std::string> keys = {key({.code = "a"}),
                                      key({.code = "b"}),
                                      key({.code = "a"}, 90),
                                      key({.code = "a", .name = "a.cu"}),
                                      key({.code = "a", .options = {"-DX", "-UX"}}),
                                      key({.code = "a", .options = {"-UX", "-DX"}}),
                                      key({ModuleFormat::kPtx, "a"})};
  EXPECT_THAT(keys, SizeIs(7));
  EXPECT_TRUE(keys.contains(key({.code = "a"})));
}

TEST(CompileCacheTest, AChangeToTheUsersHeaderIsAlwaysSeen) {
  const fs::path folder = ScratchFolder();
  const std::string header = folder / "value.h";
  const fs::path working_folder = fs::current_path();
  fs::current_path(folder);
  const std::vector<std::pair<std::string, std::vector<std::string>>> ways = {
      {"#include \"value.h\"", {}},
      {"#include <value.h>", {"-I" + folder.native()}},
      {"#include <value.h>", {"--include-path", "."}},
      {"#include <" + header + ">", {}},
      {"", {"--pre-include=" + header}},
      {"#include HEADER", {"-DHEADER=\"value.h\""}},
      {"#include <cuda_fp16.h>\n # /* a\n comment */ inc\\\nlude \"value.h\"", {}},
      {"%:include \"value.h\"", {}}};
  for (const auto& [directive, options] : ways) {
    const std::string code = directive + "\n" + kKernel;
    std::set<std::string> images;
    for (const std::string value : {"1", "2"}) {
      WriteFile(header, "#define VALUE " + value + "\n");
      images.insert(Build({.code = code, .options = options}, 80, folder / "cache"));
    }
    EXPECT_THAT(images, SizeIs(2)) << directive;
  }
  fs::current_path(working_folder);
  EXPECT_THAT(FilesIn(folder / "cache"), IsEmpty());
  EXPECT_EQ(ImageRecipe({.code = "#if __has_include(\"value.h\")\n#endif"}, 80).key(),
            std::nullopt);
}

TEST(CubinTest, EveryKindThatNvrtcMakesPasses) {
  const std::string code = R"(
    __device__ float table[1 << 20];
    extern "C" __global__ void gather(int* x) {
      __shared__ int tile[10000];
      tile[x[0]] = table[x[1]];
      __syncthreads();
      x[2] = tile[x[3]];
    })";
  for (const int architecture : {75, 90, 120}) {
    for (const std::string option : {"-rdc=false", "-rdc=true", "-G"}) {
      const std::string cubin = Build({.code = code, .options = {option}}, architecture);
      EXPECT_EQ(Build({ModuleFormat::kCubin, cubin}), cubin) << architecture << option;
    }
  }
}

TEST(CubinTest, OneThatIsCutShortAnywhereIsRefused) {
  const std::string cubin = Build({.code = kSetsOne});
  for (size_t size = 0; size < cubin.size(); ++size) {
    ASSERT_THAT(ErrorOf({ModuleFormat::kCubin, std::string_view(cubin).substr(0, size), "a.cubin"}),
                AllOf(StartsWith("INVALID_ARGUMENT: cannot load 'a.cubin'"),
                      HasSubstr(size < sizeof(Elf64_Ehdr) ? "header of a cubin" : "cut short")));
  }
}

TEST(CubinTest, OneWhoseTablesPointOutsideItIsRefused) {
  const std::string cubin = Build({.code = kSetsOne});
  const size_t section =
      reinterpret_cast<const Elf64_Ehdr*>(cubin.data())->e_shoff + (2 * sizeof(Elf64_Shdr));
  for (const size_t field :
       {offsetof(Elf64_Ehdr, e_shoff), offsetof(Elf64_Ehdr, e_phoff), offsetof(Elf64_Ehdr, e_shnum),
        offsetof(Elf64_Ehdr, e_shstrndx), section + offsetof(Elf64_Shdr, sh_offset),
        section + offsetof(Elf64_Shdr, sh_size), section + offsetof(Elf64_Shdr, sh_name),
        section + offsetof(Elf64_Shdr, sh_link)}) {
    std::string damaged = cubin;
    damaged[field + 1] = 0x7F;
    EXPECT_THAT(ErrorOf({ModuleFormat::kCubin, damaged}), HasSubstr("damaged")) << field;
  }
}

TEST(CubinTest, OtherFilesAreRefused) {
  for (const std::string& bytes : {kSetsOne, ReadFile("/proc/self/exe")})
    EXPECT_THAT(ErrorOf({ModuleFormat::kCubin, bytes}), HasSubstr("header of a cubin"));
}

}  // namespace
}  // namespace weft::gpu
