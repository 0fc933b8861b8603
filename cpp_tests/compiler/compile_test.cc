// What programs compile to, and back.
#include <algorithm>
#include <string>
#include <vector>

#include "cpp_tests/compiler/support.h"
#include "weft/executor/format/reader.h"
#include "weft/executor/format/writer.h"

namespace weft {
namespace {

ProgramDef Define(std::string_view text) { return *ReadProgram(Compiled(text), nullptr); }

TEST(CompileTest, DecompiledTextCompilesToTheSameBytes) {
  const std::string bytes = Compiled(kEveryForm);
  EXPECT_EQ(*Compile({"other.mlir", *Decompile(bytes)}), bytes);
}

TEST(CompileTest, DecompiledTextUsesCustomForms) {
  const std::string text = *Decompile(Compiled(kEveryForm));
  for (const char* form :
       {"tfrt.constant.i32 -7", "tfrt.constant.complex64 1.500000e+00, -2.000000e+00",
        "tfrt.while %arg0 @step(%3) parallel_iterations(2) : (i32) -> (i32)",
        "tfrt.if %arg0, %4 : (i32) -> (i32) {", "ts.build_shape [4, 5]",
        "duration_secs = 1, max_count = 2, num_warmup_runs = 1 {"}) {
    EXPECT_NE(text.find(form), std::string::npos) << form << " is not in " << text;
  }
}

TEST(CompileTest, LineEndsAndAByteOrderMarkChangeNothing) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : kEveryForm) saved += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(Compiled(saved), Compiled(kEveryForm));
  std::erase(saved, '\n');
  EXPECT_EQ(Compiled(saved), Compiled(kEveryForm));
}

TEST(CompileTest, AttributesAreSortedByNameAndCostHintsAreDropped) {
  const ProgramDef program = Define(InFunction(
      R"("k"() <{m = 2 : i8}> {z = -1 : i8, _tfrt_cost = 4, a = 7 : index} : () -> ())"));
  std::string described;
  for (const NamedAttribute attribute : program.functions[0].attributes) {
    described += program.strings[attribute.name] + "=" +
                 std::to_string(program.attributes[attribute.value].bits) + " ";
  }
  EXPECT_EQ(described, "a=7 m=2 z=255 ");
}

TEST(CompileTest, RegionsComeBeforeTheirFunctionAndCallsMayReferForward) {
  const ProgramDef program = Define(InFunction("tfrt.call @g(%n) : (i32) -> ()") +
                                    "func.func @g(%n: i32) {\n"
                                    "  tfrt.repeat.i32 %n { tfrt.return }\n"
                                    "  tfrt.return\n}");
  ASSERT_EQ(program.functions.size(), 3);
  EXPECT_EQ(program.functions[1].kind, FunctionKind::kRegion);
  EXPECT_EQ(program.attributes[0].bits, 2);
}

TEST(CompileTest, TheLastResultOfALargeGroupCanBeUsed) {
  const ProgramDef program = Define(InFunction("%g:40 = \"k\"() : () -> (" + Repeat("i1, ", 39) +
                                               "i32)\ntfrt.add.i32 %g#39, %n"));
  EXPECT_EQ(program.functions[0].operands, (std::vector<ValueId>{42, 1}));
}

TEST(CompileTest, EveryOpHasAPositionAndOnlyNamesGiveDebugInfo) {
  const std::string bytes = Compiled(InFunction(R"(  %r = "k"() : () -> i1
      "k"() : () -> () loc("a.py":3:7)
      "k"() : () -> () loc(unknown)
      "k"() : () -> () loc("name"("a.py":1:1))
      "k"() : () -> () loc(fused["one", "a.py":1:1, "two"])
      "k"() : () -> () loc(fused["a.py":1:1, "b.py":1:1])
      "k"() : () -> () loc(callsite("callee" at "caller"))
      "k"() : () -> () loc(callsite("a.py":1:1 at "caller"))
      "k"() : () -> () loc(#later))") +
                                     R"(#later = loc("alias"))");
  EXPECT_EQ(Compiled(*Decompile(bytes)), bytes);
  const ProgramDef program = *ReadProgram(bytes, nullptr);
  std::vector<std::string> found;
  for (const OpDef& op : program.functions[0].ops) {
    const StringId name = op.location.debug_name;
    found.push_back(Status(StatusCode::kUnknown, name == kNoId ? "-" : program.strings[name])
                        .At(program.Locate(op.location))
                        .ToString() +
                    (op.location.is_plain ? " plain" : ""));
  }
  EXPECT_EQ(found, (std::vector<std::string>{"t.mlir:2:8: - plain", "a.py:3:7: - plain",
                                             "t.mlir:4:7: -", "a.py:1:1: name", "a.py:1:1: onetwo",
                                             "a.py:1:1: ", "t.mlir:8:7: callee", "a.py:1:1: -",
                                             "t.mlir:10:7: alias"}));
}

TEST(CompileTest, DecompileRefusesWhatMlirCannotExpress) {
  const auto decompile_with = [](std::string_view before, std::string_view after) {
    ProgramDef program = Define(InFunction(R"("k"() {a = 1} : () -> ())"));
    *std::ranges::find(program.strings, before) = after;
    return Decompile(*WriteProgram(program)).status().ToString();
  };
  EXPECT_EQ(decompile_with("f32", "f32) {"), "t.mlir:1:1: 'f32) {' is not an MLIR type");
  EXPECT_EQ(decompile_with("k", "scf.if"), "t.mlir:2:1: MLIR cannot name the kernel 'scf.if'");
  EXPECT_EQ(decompile_with("a", ""), "t.mlir:2:1: MLIR cannot spell an attribute of 'k'");
  EXPECT_EQ(Decompile("text").status().ToString(),
            "not a .weft file: it does not start with the .weft signature");
}

}  // namespace
}  // namespace weft
