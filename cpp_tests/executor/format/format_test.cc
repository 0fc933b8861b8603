#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "weft/executor/format/header.h"
#include "weft/executor/format/reader.h"
#include "weft/executor/format/verifier.h"
#include "weft/executor/format/writer.h"

namespace weft {
namespace {

enum : StringId { kI32, kMain, kKernel, kFile, kA, kB, kNative };
enum : AttributeId { kScalar, kText, kDense, kInner, kOuter, kCallee };
enum : FunctionId { kRegionId, kMainId, kNativeId };

constexpr std::array<int32_t, 4> kElements = {1, 2, 3, 4};

ProgramDef Sample() {
  ProgramDef program;
  program.strings = {"i32", "main", "demo.kernel", "a.mlir", "a", "b", "native"};
  program.attributes = {
      {.kind = WEFT_ATTRIBUTE_SCALAR, .dtype = WEFT_DTYPE_I32, .bits = 7},
      {.kind = WEFT_ATTRIBUTE_STRING, .bytes = "odd"},
      {.kind = WEFT_ATTRIBUTE_DENSE,
       .dtype = WEFT_DTYPE_I32,
       .bytes = {reinterpret_cast<const char*>(kElements.data()), sizeof(kElements)},
       .shape = {2, 2}},
      {.kind = WEFT_ATTRIBUTE_ARRAY, .elements = {kScalar, kText}},
      {.kind = WEFT_ATTRIBUTE_ARRAY, .elements = {kInner, kDense}},
      {.kind = WEFT_ATTRIBUTE_FUNCTION, .bits = kNativeId},
  };
  program.functions = {
      {.kind = FunctionKind::kRegion},
      {.name = kMain,
       .location = {kFile, 1, 1},
       .argument_count = 1,
       .value_types = {kI32, kI32, kI32},
       .result_types = {kI32},
       .ops = {{kKernel, {kFile, 2, 3, kA}, {0, 1}, {1, 1}, {0, 2}, {0, 1}},
               {kKernel, {}, {1, 2}, {2, 1}, {2, 0}, {1, 0}}},
       .returned = {2},
       .operands = {0, 0, 1},
       .attributes = {{kA, kOuter}, {kB, kCallee}},
       .regions = {kRegionId}},
      {.name = kNative, .kind = FunctionKind::kNative, .result_types = {kI32}},
  };
  return program;
}

testing::AssertionResult FailsWith(const Status& status, std::string_view text) {
  if (status.message().find(text) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "wanted '" << text << "', but got: " << status;
}

TEST(FormatTest, ReadsWhatWasWritten) {
  const std::string file = *WriteProgram(Sample());
  const ProgramDef program = *ReadProgram(file, nullptr);
  EXPECT_EQ(program.strings, Sample().strings);
  EXPECT_EQ(program.attributes[kText].bytes, "odd");
  EXPECT_EQ(program.attributes[kDense].bytes, Sample().attributes[kDense].bytes);
  EXPECT_EQ(program.functions[kMainId].operands, Sample().functions[kMainId].operands);
  EXPECT_EQ(program.functions[kMainId].ops[0].location.column, 3);
  EXPECT_EQ(*WriteProgram(program), file);
}

TEST(FormatTest, DenseValuesStayInTheOwnersBytes) {
  const auto file = std::make_shared<const std::string>(*WriteProgram(Sample()));
  const ProgramDef program = *ReadProgram(*file, file);
  const ptrdiff_t offset = program.attributes[kDense].bytes.data() - file->data();
  EXPECT_EQ(offset, file->size() - sizeof(kElements));
  EXPECT_EQ(offset % 64, 0);
  EXPECT_EQ(file.use_count(), 2);
}

TEST(FormatTest, MisalignedBytesAreCopied) {
  const auto file = std::make_shared<const std::string>("x" + *WriteProgram(Sample()));
  const Result<ProgramDef> program = ReadProgram(std::string_view(*file).substr(1), file);
  EXPECT_TRUE(program.ok()) << program.status();
  EXPECT_EQ(file.use_count(), 1);
}

TEST(FormatTest, EveryFlippedByteAndCutLengthIsRecognisedAndRefused) {
  const std::string file = *WriteProgram(Sample());
  for (size_t i = 0; i < file.size(); ++i) {
    std::string flipped = file;
    flipped[i] = static_cast<char>(~flipped[i]);
    EXPECT_TRUE(LooksCompiled(flipped)) << i;
    EXPECT_TRUE(FailsWith(ReadProgram(flipped, nullptr).status(), ".weft file")) << i;
    EXPECT_EQ(LooksCompiled(file.substr(0, i)), i > 0);
    EXPECT_TRUE(FailsWith(ReadProgram(file.substr(0, i), nullptr).status(), ".weft file")) << i;
  }
}

// The expected value is from Python's zlib.crc32.
TEST(FormatTest, ALargeFileHasTheSameChecksumOnAnyNumberOfThreads) {
  std::string file(9000001, '\0');
  for (size_t i = 0; i < file.size(); ++i) file[i] = static_cast<char>(i % 251);
  EXPECT_EQ(ComputeChecksum(file), 0xe80f893fU);
}

TEST(FormatTest, DamageBehindAValidChecksumIsRefusedOrGivesAValidProgram) {
  const std::string file = *WriteProgram(Sample());
  int refused = 0;
  for (size_t i = offsetof(FileHeader, index_size); i < file.size(); ++i) {
    for (const int mask : {0x01, 0x04, 0x80, 0xFF}) {
      std::string damaged = file;
      damaged[i] = static_cast<char>(damaged[i] ^ mask);
      SealFile(damaged);
      const Result<ProgramDef> program = ReadProgram(damaged, nullptr);
      refused += program.ok() ? 0 : 1;
      EXPECT_TRUE(!program.ok() || WriteProgram(*program).ok()) << i;
    }
  }
  EXPECT_GT(refused, file.size());
}

TEST(FormatTest, ExplainsOtherFiles) {
  EXPECT_FALSE(LooksCompiled("func.func @main() {}"));
  EXPECT_FALSE(LooksCompiled("ML\xEFR"));
  EXPECT_TRUE(LooksCompiled("\x0B\xEF\x01"));
  EXPECT_TRUE(FailsWith(ReadProgram("\x0B\xEF\x01", nullptr).status(), "translate its .mlir"));
  std::string newer = *WriteProgram(Sample());
  newer[offsetof(FileHeader, version)] = 9;
  EXPECT_TRUE(FailsWith(ReadProgram(newer, nullptr).status(), "format version 9"));
}

Status VerifyAfter(const std::function<void(ProgramDef&, FunctionDef&)>& change) {
  ProgramDef program = Sample();
  change(program, program.functions[kMainId]);
  return VerifyProgram(program);
}

// In `change`, `p` is the sample program and `f` its main function.
#define EXPECT_REFUSED(change, text)                                                  \
  EXPECT_TRUE(FailsWith(VerifyAfter([]([[maybe_unused]] ProgramDef& p,                \
                                       [[maybe_unused]] FunctionDef& f) { change; }), \
                        text))

TEST(VerifierTest, RefusesBrokenLabelsAndTargets) {
  EXPECT_REFUSED(p.target = 99, "the target is 99");
  EXPECT_REFUSED(f.labels.resize(99), "it has 99 labels for");
  EXPECT_REFUSED(f.labels.assign(f.argument_count + f.result_types.size(), {.shape = 99}),
                 "a label's shape is 99");
}

TEST(VerifierTest, RefusesBrokenOps) {
  EXPECT_REFUSED(f.ops[0].name = 99, "function 1: op 0: its name is 99");
  EXPECT_REFUSED(f.ops[0].location.file = 99, "a file name is 99");
  EXPECT_REFUSED(f.ops[0].location.debug_name = 99, "a debug name is 99");
  EXPECT_REFUSED(f.operands[0] = 1, "uses value 1 before its definition");
  EXPECT_REFUSED(f.ops[1].operands.begin = UINT32_MAX, "but the function has 3");
  EXPECT_REFUSED(f.ops[1].attributes = f.ops[0].attributes, "overlap");
  EXPECT_REFUSED(f.ops[1].results.begin = 1, "results start at value 1, not at 2");
  EXPECT_REFUSED(f.ops[1].results.size = 2, "defines 4 values");
  EXPECT_REFUSED(f.attributes[1].name = kA, "not sorted by name");
  EXPECT_REFUSED(f.attributes[1].value = 99, "an attribute is 99");
}

TEST(VerifierTest, RefusesBrokenFunctions) {
  EXPECT_REFUSED(p.strings[kNative] = "main", "also named 'main'");
  EXPECT_REFUSED(f.kind = FunctionKind{9}, "kind is unknown");
  EXPECT_REFUSED(f.kind = FunctionKind::kNative, "native, but has a body");
  EXPECT_REFUSED(f.value_types[0] = 99, "a type is 99");
  EXPECT_REFUSED(f.result_types[0] = kA, "result 0 must be a, but is i32");
  EXPECT_REFUSED(f.returned[0] = 3, "a returned value is 3");
  EXPECT_REFUSED(f.returned.clear(), "returns 0 values");
  EXPECT_REFUSED(f.regions[0] = kMainId, "a region is 1");
  EXPECT_REFUSED(f.ops[0].regions.size = 0, "belongs to no op");
  EXPECT_REFUSED((f.regions.push_back(kRegionId), f.ops[1].regions.size = 1), "used twice");
  EXPECT_REFUSED(p.functions[kRegionId].name = kA, "a region, but has a name");
}

TEST(VerifierTest, RefusesBrokenAttributes) {
  EXPECT_REFUSED(p.attributes[kText].kind = WEFT_ATTRIBUTE_ANY, "kind is unknown");
  EXPECT_REFUSED(p.attributes[kText].bits = 1, "a field that its kind does not have");
  EXPECT_REFUSED(p.attributes[kScalar].bits = uint64_t{1} << 32, "do not fit i32");
  EXPECT_REFUSED(p.attributes[kScalar].dtype = WEFT_DTYPE_I1, "do not fit i1");
  EXPECT_REFUSED(p.attributes[kCallee].bits = kRegionId, "names a region");
  EXPECT_REFUSED(p.attributes[kInner].elements[0] = kInner, "an element is 3");
  EXPECT_REFUSED(p.attributes[kOuter].elements[1] = kInner, "nested twice");
  EXPECT_REFUSED(p.attributes[kDense].shape[0] = 3, "needs 24 bytes, but has 16");
  EXPECT_REFUSED(p.attributes[kDense].shape[0] = -2, "negative extent");
  EXPECT_REFUSED(p.attributes[kDense].shape[0] = INT64_MAX / 4, "overflows");
  EXPECT_REFUSED((p.attributes[kDense].dtype = WEFT_DTYPE_I1, p.attributes[kDense].shape[0] = 8),
                 "other than 0 or 1");
  EXPECT_REFUSED(
      (p.attributes[kDense].bytes.remove_suffix(12), p.attributes[kDense].shape[0] = 1 << 30),
      "repeat one element");
  EXPECT_REFUSED(p.attributes[kDense].bytes = p.attributes[kDense].bytes.substr(1, 4), "aligned");
}

TEST(VerifierTest, ArraysNestUpToTheLimit) {
  ProgramDef program;
  program.attributes.push_back({.kind = WEFT_ATTRIBUTE_ARRAY});
  for (AttributeId id = 0; id < kMaxAttributeDepth; ++id) {
    ASSERT_TRUE(VerifyProgram(program).ok());
    program.attributes.push_back({.kind = WEFT_ATTRIBUTE_ARRAY, .elements = {id}});
  }
  EXPECT_TRUE(FailsWith(VerifyProgram(program), "arrays nest more than 100 deep"));
}

TEST(VerifierTest, RegionsNestUpToTheLimit) {
  const auto nest = [](uint32_t depth) {
    ProgramDef program = {.strings = {"name"}, .functions = {{.kind = FunctionKind::kRegion}}};
    for (FunctionId id = 0; id < depth; ++id) {
      program.functions.push_back({.kind = FunctionKind::kRegion,
                                   .ops = {{.name = 0, .regions = {0, 1}}},
                                   .regions = {id}});
    }
    program.functions.back().kind = FunctionKind::kNamed;
    program.functions.back().name = 0;
    return VerifyProgram(program);
  };
  EXPECT_TRUE(nest(kMaxRegionDepth).ok());
  EXPECT_TRUE(FailsWith(nest(kMaxRegionDepth + 1), "regions nest more than 100 deep"));
}

}  // namespace
}  // namespace weft
