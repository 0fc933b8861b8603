#include "weft/target.h"

#include <dlpack/dlpack.h>

#include <fstream>
#include <random>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "weft/compiler/target/back_ends.h"

namespace weft {
namespace {

using Strings = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;

std::string ErrorOf(std::string_view text, const TargetParseOptions& options = {}) {
  return ParseTarget(text, options).status().ToString();
}

TargetValue Text(const char* text) { return std::string(text); }

TEST(TargetSyntaxTest, ATokenIsANameAWholeOptionOrAComma) {
  for (const Strings& tokens :
       std::vector<Strings>{{"first", "-a=one", "--on", ",", "second", "-b=two"},
                            {"first", "-a=+one", "--on", ",", "second", "-b=two,+three"},
                            {"first", "-a=l,i,s,t,9", "--on"},
                            {"first", "-a='x, y, z'", ",", "second"},
                            {"first", "-a=\"x, y, z\"", ",", "second"},
                            {"with-dash2", "-key-2=a-b-c", ",", "second"},
                            {"first", "-a=/usr/lib/", "-b=c:d=e", "-c=é"}}) {
    std::string text;
    for (const std::string& token : tokens)
      text += (text.empty() || token == "," ? "" : " ") + token;
    EXPECT_EQ(*TokenizeTarget(text), tokens) << text;
  }
  EXPECT_THAT(*TokenizeTarget("cuda,llvm"), ElementsAre("cuda", ",", "llvm"));
  EXPECT_THAT(*TokenizeTarget("cuda -arch=sm_80,llvm"), ElementsAre("cuda", "-arch=sm_80,llvm"));
}

TEST(TargetSyntaxTest, EntriesKeepTheirOrderAndNeedNoSchema) {
  for (const char* extra :
       {"cmsis-nn", "compute-library", "ethos-n77", "ethos-n78", "unheard-of"}) {
    const auto entries = *ParseTargetEntries(
        std::string(extra) + "  -config=u55-256, llvm -device=arm_cpu --system-lib");
    ASSERT_EQ(entries.size(), 2);
    EXPECT_EQ(entries[0].name, extra);
    EXPECT_EQ(entries[0].raw, std::string(extra) + " -config=u55-256");
    EXPECT_EQ(entries[0].options, (TargetOptions{{"config", Text("u55-256")}}));
    EXPECT_FALSE(entries[0].is_kind);
    EXPECT_EQ(entries[1].name, "llvm");
    EXPECT_EQ(entries[1].options,
              (TargetOptions{{"device", Text("arm_cpu")}, {"system-lib", true}}));
    EXPECT_TRUE(entries[1].is_kind);
  }
  const auto single = *ParseTargetEntries("llvm -device=arm_cpu -mattr=+fp");
  ASSERT_EQ(single.size(), 1);
  EXPECT_EQ(single[0].options,
            (TargetOptions{{"device", Text("arm_cpu")}, {"mattr", Text("+fp")}}));
}

TEST(TargetSyntaxTest, QuotesAndASecondDashAreNotPartOfAnOption) {
  for (const char* text : {"x -k=+v8.2a,+sve", "x -k='+v8.2a,+sve'", "x --k=\"+v8.2a,+sve\""}) {
    const auto entries = *ParseTargetEntries(text);
    ASSERT_EQ(entries.size(), 1);
    EXPECT_EQ(entries[0].options, (TargetOptions{{"k", Text("+v8.2a,+sve")}}));
  }
}

TEST(TargetTest, AnErrorPointsAtItsCause) {
  const std::vector<std::tuple<const char*, int, const char*>> cases = {
      {"", 1, "expected the name"},
      {", llvm", 1, "expected the name"},
      {"cuda,, llvm", 6, "expected the name"},
      {"llvm,", 6, "expected the name"},
      {"-mcpu=x", 1, "expected the name"},
      {"cuda llvm", 6, "or a comma before this"},
      {"llvm/x", 5, "expected a space or a comma"},
      {"llvm -mcpu=", 12, "expected a value"},
      {"llvm -mcpu='a b", 12, "not closed"},
      {"llvm -mcpu=a'b'", 13, "enclose the whole value"},
      {"llvm -mcpu='a'b", 15, "expected a space"},
      {"llvm -tag=é ---x", 15, "name of an option"},
      {"llvm -tag=\xFF", 11, "not UTF-8"},
      {"llvm -mcpu=a --mcpu=b", 14, "given twice"},
      {"llvm, llvm", 7, "named twice"},
      {"cuda, opencl, llvm", 15, "two kinds"},
      {"nothing-known", 1, "The kinds are cpu, llvm, ref, cuda"},
      {"cdua", 1, "did you mean 'cuda'?"},
      {"ethos-n77", 1, "a kind must follow it"},
      {"cmsis-nn", 1, "a kind must follow it"},
      {"cmsis-n, llvm", 1, "did you mean 'cmsis-nn'?"},
      {"llvm, cuda", 7, "must be a CPU"},
      {"llvm -mcp=x", 6, "did you mean 'mcpu'? It has fast-math"},
      {"llvm -num-cores=12abc", 6, "takes an integer, not '12abc'"},
      {"llvm -fast-math=maybe", 6, "true or false"},
      {"llvm -mcpu", 6, "takes a value"},
      {"llvm -mattr='a,,b'", 6, "no empty item"},
      {"cuda -host=c, llvm", 6, "host is given twice"}};
  for (const auto& [text, column, message] : cases) {
    EXPECT_THAT(ErrorOf(text), HasSubstr("at column " + std::to_string(column) + ":")) << text;
    EXPECT_THAT(ErrorOf(text), HasSubstr(message)) << text;
  }
  EXPECT_THAT(ErrorOf("llvm,"), testing::EndsWith("\n  llvm,\n       ^"));
  EXPECT_THAT(ErrorOf("llvm -tag=" + std::string(1 << 20, 'x')), HasSubstr("64 KiB"));
}

TEST(TargetTest, TwoKindsAreADeviceAndItsHost) {
  const TargetList list = *ParseTarget("opencl -device=mali, llvm -mtriple=aarch64-linux-gnu");
  EXPECT_EQ(list.target.kind, "opencl");
  EXPECT_EQ(list.target.host->ToString(), "llvm -mtriple=aarch64-linux-gnu");
  EXPECT_TRUE(list.extra.empty());
  EXPECT_EQ(ParseTarget("cuda")->target.host, nullptr);
}

TEST(TargetTest, OptionsGetTheirTypesAndDefaults) {
  EXPECT_EQ(ParseTarget("cpu -mattr='+a, +b' -opt-level=2 -fast-math=TRUE -system-lib -tag='a b'")
                ->target.options,
            (TargetOptions{{"mattr", Strings{"+a", "+b"}},
                           {"opt-level", int64_t{2}},
                           {"fast-math", true},
                           {"system-lib", true},
                           {"tag", Text("a b")}}));
  EXPECT_EQ(ParseTarget("cuda -thread_warp_size=16")->target.options,
            (TargetOptions{{"max_num_threads", int64_t{1024}}, {"thread_warp_size", int64_t{16}}}));
}

TEST(TargetTest, AnExtraBackEndMustBeKnownAndTakesAnyOptions) {
  EXPECT_THAT(ParseTarget("ethos-n78 -any=1 --flag, mine, llvm", {.back_ends = {"mine"}})->extra,
              ElementsAre(ExtraTarget{"ethos-n78", {{"any", Text("1")}, {"flag", true}}},
                          ExtraTarget{"mine"}));
  EXPECT_THAT(ErrorOf("mine, llvm"), HasSubstr("nor a loaded back end"));
}

TEST(TargetTest, SeparateOptionsReplaceThoseInTheText) {
  const TargetParseOptions options = {
      .overrides = {{"llvm-num-cores", "4"}, {"ethos-n-variant", "x"}, {"ethos-n78-k", "y"}}};
  EXPECT_EQ(ParseTarget("ethos-n, ethos-n78, llvm -num-cores=1", options)->ToString(),
            "ethos-n -variant=x, ethos-n78 -k=y, llvm -num-cores=4");
  EXPECT_THAT(ErrorOf("cuda", options),
              HasSubstr("--target-llvm-num-cores is for a target that is not"));
}

TEST(TargetTest, JsonInlineOrInAFileSaysWhatTextDoes) {
  const TargetList wanted = *ParseTarget("cuda -arch=sm_80, llvm -mattr=+a,+b -num-cores=2");
  const std::string json =
      R"({"kind": "cuda", "arch": "sm_80", "host": {"kind": "llvm", "mattr": ["+a", "+b"], "num-cores": 2}})";
  EXPECT_EQ(*ParseTarget(json), wanted);
  EXPECT_EQ(*ParseTarget(
                R"({"kind": "cuda", "arch": "sm_80", "host": "llvm -mattr=+a,+b -num-cores=2"})"),
            wanted);
  const std::string path = testing::TempDir() + "/cible é.JSON";
  EXPECT_THAT(ErrorOf(path, {.reads_files = true}), HasSubstr("there is no file"));
  std::ofstream(path) << "\xEF\xBB\xBF" << json << "\r\n";
  EXPECT_EQ(*ParseTarget(path, {.reads_files = true}), wanted);
  EXPECT_FALSE(ParseTarget(path).ok());

  EXPECT_THAT(ErrorOf(R"({"kind": "llvm", "mcpu": "a", "mcpu": "b"})"), HasSubstr("a key twice"));
  EXPECT_TRUE(ParseTarget(R"({"kind": "llvm", "tag": "\":"})").ok());
  EXPECT_THAT(ErrorOf("{}"), HasSubstr("\"kind\""));
  EXPECT_THAT(ErrorOf(R"({"kind": "llvm",)"), HasSubstr("malformed"));
  EXPECT_THAT(ErrorOf(R"({"kind": "llvm", "opt-level": 1.5})"), HasSubstr("an integer"));
  EXPECT_THAT(ErrorOf(R"({"kind": "bnns", "host": {"kind": "llvm"}})"), HasSubstr("not a kind"));
  EXPECT_THAT(ErrorOf("{\"a\":" + std::string(60000, '[')), HasSubstr("256 brackets"));
}

TEST(TargetTest, RandomTextLosesNoCharacterAndWhatParsesComesBack) {
  const Strings pieces = {"llvm",   "cuda",    "bnns", " ",       " ", ",",  ", ",
                          " -tag=", " -keys=", " --x", " -host=", "'", "\"", "a",
                          "/",      "=",       ":",    "é",       "-"};
  std::mt19937 random(1);
  int parsed = 0;
  for (int round = 0; round < 30000; ++round) {
    std::string text = pieces[random() % 3] + pieces[6 + random() % 5];
    for (size_t count = random() % 6; count > 0; --count) text += pieces[random() % pieces.size()];
    const auto tokens = TokenizeTarget(text);
    if (!tokens.ok()) continue;
    std::string joined;
    for (const std::string& token : *tokens) joined += token;
    const auto without_spaces = [](std::string any) { return std::erase(any, ' '), any; };
    ASSERT_EQ(without_spaces(joined), without_spaces(text));
    const Result<TargetList> list = ParseTarget(text);
    if (!list.ok()) continue;
    ++parsed;
    ASSERT_EQ(*ParseTarget(list->ToString()), *list) << text;
  }
  EXPECT_GT(parsed, 500);
}

TEST(BackEndsTest, NoOptionIsDroppedInSilence) {
  const auto choose = [](const char* text) {
    return target::ChooseBackEnds(ParseTarget(text)->target);
  };
  EXPECT_TRUE(choose("cuda, ref")->is_reference && choose("cuda")->has_gpu);
  EXPECT_FALSE(choose("llvm")->is_reference || choose("cpu")->has_gpu);
  for (const char* text :
       {"cuda", "llvm --system-lib -mtriple=x86_64-pc-linux-gnu -mcpu=native -fast-math=0"})
    EXPECT_THAT(choose(text)->notes, testing::IsEmpty()) << text;
  EXPECT_THAT(
      choose("cuda -arch=sm_80, llvm -mcpu=znver4")->notes,
      ElementsAre(HasSubstr("'cuda -arch=sm_80' has no effect"), HasSubstr("-mcpu=znver4")));
  for (const char* text :
       {"opencl -max_num_threads=256", "rocm -mcpu=gfx90a", "cuda, c",
        "llvm -mtriple=aarch64-linux-gnu", "llvm -mabi=lp64d", "cuda -from_device=0", "ref, llvm"})
    EXPECT_THAT(choose(text).status().ToString(), HasSubstr("no back end for")) << text;
}

TEST(DeviceTest, NamesHaveDLPacksNumbersAndParseBack) {
  const std::vector<std::pair<const char*, int>> names = {{"cpu", kDLCPU},
                                                          {"llvm", kDLCPU},
                                                          {"c", kDLCPU},
                                                          {"stackvm", kDLCPU},
                                                          {"cuda", kDLCUDA},
                                                          {"nvptx", kDLCUDA},
                                                          {"cuda_host", kDLCUDAHost},
                                                          {"opencl", kDLOpenCL},
                                                          {"cl", kDLOpenCL},
                                                          {"vulkan", kDLVulkan},
                                                          {"metal", kDLMetal},
                                                          {"vpi", kDLVPI},
                                                          {"rocm", kDLROCM},
                                                          {"rocm_host", kDLROCMHost},
                                                          {"ext_dev", kDLExtDev},
                                                          {"cuda_managed", kDLCUDAManaged},
                                                          {"oneapi", kDLOneAPI},
                                                          {"webgpu", kDLWebGPU},
                                                          {"hexagon", kDLHexagon},
                                                          {"maia", kDLMAIA},
                                                          {"trn", kDLTrn}};
  for (const auto& [name, number] : names) {
    const Device device = *Device::Parse(std::string(name) + ":3 -ignored");
    EXPECT_EQ(device, (Device{static_cast<DeviceType>(number), 3}));
    EXPECT_EQ(*Device::Parse(device.ToString()), device);
  }
  for (const char* text :
       {"", "gpu", "cuda:", "cuda:-1", "cuda:1:2", "cuda:99999999999", "cuda:?", "?"})
    EXPECT_FALSE(Device::Parse(text).ok()) << text;
}

TEST(VirtualDeviceTest, TextOrADeviceFixesTheNumberAndATypeAloneDoesNot) {
  for (const VirtualDevice& device :
       {VirtualDevice("cuda"), VirtualDevice(*Device::Parse("cuda"))}) {
    EXPECT_EQ(static_cast<int>(device.type()), 2);
    EXPECT_EQ(device.id(), 0);
    EXPECT_FALSE(device.target());
    EXPECT_EQ(device.memory_scope(), "");
  }
  EXPECT_EQ(VirtualDevice(DeviceType::kCuda).id(), -1);
  EXPECT_THROW(VirtualDevice(DeviceType::kCpu, 0, ParseTarget("cuda")->target), StatusError);
  for (const VirtualDevice& device :
       {VirtualDevice(), VirtualDevice(DeviceType::kAny, 2),
        VirtualDevice(DeviceType::kCuda, -1, ParseTarget("cuda -tag='a;b', llvm")->target,
                      "global")})
    EXPECT_EQ(VirtualDevice(device.ToString()), device);
}

TEST(VirtualDeviceTest, JoinComparesByValueAndDefaultFillsGaps) {
  const VirtualDevice with_target = "cuda:?;target=cuda -arch=sm_80";
  EXPECT_EQ(VirtualDevice::Join(with_target, "cuda:1;scope=global;target=cuda --arch=sm_80"),
            VirtualDevice("cuda:1;scope=global;target=cuda -arch=sm_80"));
  for (const char* other : {"cpu:?", "cuda:?;target=cuda"})
    EXPECT_FALSE(VirtualDevice::Join(with_target, other)) << other;
  EXPECT_FALSE(VirtualDevice::Join("cuda:0", "cuda:1"));
  EXPECT_EQ(VirtualDevice::Default("?:2", with_target),
            VirtualDevice("cuda:2;target=cuda -arch=sm_80"));
  EXPECT_EQ(VirtualDevice::Default("cpu:?", "cuda:1;target=cuda"), VirtualDevice("cpu:1"));
}

}  // namespace
}  // namespace weft
