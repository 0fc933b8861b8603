// Bad programs, and programs past a limit.
#include <string>

#include "cpp_tests/compiler/support.h"
#include "weft/compiler/text_limits.h"
#include "weft/executor/format/verifier.h"

namespace weft {
namespace {

struct BadProgram {
  std::string_view text;
  std::string_view message;
};

TEST(CompileErrorTest, BadOpsAreLocatedAndExplained) {
  constexpr BadProgram kCases[] = {
      {"%r = tfrt.add.i32 %n", "t.mlir:2:6: custom op 'tfrt.add.i32' expected 2 operands"},
      {"%r = tfrt.add.i32 %n, %x", "t.mlir:2:23: use of value '%x' expects different type"},
      {"%r = tfrt.ad.i32 %n, %n", "is unknown; did you mean 'tfrt.add.i32'?"},
      {"%r = tfrt.cal @f() : () -> ()", "did you mean 'tfrt.call'?"},
      {"demo.kernel %n", R"(in quotes: "demo.kernel"(operands))"},
      {R"("tfrt.add.i32"(%n, %x) : (i32, f32) -> i32)", "operand #1 must be i32, but got 'f32'"},
      {R"("tfrt.add.i32"(%n) : (i32) -> i32)", "expected 2 operands, but found 1"},
      {R"("tfrt.constant.i32"() : () -> i32)", "requires attribute 'value'"},
      {R"("tfrt.constant.i32"() {value = 1} : () -> i32)", "must be i32, but got 1 : i64"},
      {"ts.build_shape [1 : i32]", "attribute 'value' must be an array of i64"},
      {R"("ts.build_shape"() {value = [1]} : () -> i64)",
       "'ts.build_shape' op result #0 must be !ts.shape type, but got 'i64'"},
      {R"("ts.build_shap"() : () -> ())", "did you mean 'ts.build_shape'?"},
      {R"("k"() : () -> !ht.buffer)", "unknown type !ht.buffer; the dialect has host_buffer"},
      {"tfrt_test.test_cost {id = 1, _tfrt_cost = 0}", "op cost value must be larger than 0"},
      {"tfrt.call @g() : () -> ()", "op 'g' does not reference a valid function"},
      {"tfrt.call @f() : () -> ()", "op incorrect number of operands for callee"},
      {"tfrt.call @f(%p, %n, %n) : (i1, i32, i32) -> ()",
       "op operand type mismatch: expected ('i1', 'i32', 'f32'), found ('i1', 'i32', 'i32')"},
      {"tfrt.call @f(%p, %n, %x) : (i1, i32, f32) -> i1", "incorrect number of results for callee"},
      {"tfrt.once @g() : () -> ()", "t.mlir:2:1: function @g not defined"},
      {"tfrt.if %p, %n : (i32) -> () { tfrt.return %n : i32 }",
       "'tfrt.return' op operand types don't match 'tfrt.if' result"},
      {"tfrt.if %p, %n : (i32) -> i32 { tfrt.return %n : i32 }",
       "expected 'else' in 'tfrt.if' with result values"},
      {"tfrt.if %p : () -> () { tfrt.return %n : i32 }", "undeclared SSA value"},
      {R"("tfrt.repeat.i32"(%n, %x) ({ tfrt.return }) : (i32, f32) -> f32)",
       "region arguments don't match its operands"},
      {"tfrt.while %p @f(%n) parallel_iterations(1) : (i32) -> f32", "the values that it carries"},
      {"tfrt.case %n [] () : () -> ()", "needs either functions in 'branches' or regions"},
      {"tfrt.parallel_for.i32 %n to %n fixed %n { tfrt.return }", "already in use"},
      {R"(tfrt_test.benchmark "b"() max_count = 1, duration_secs = 1 { tfrt.return })",
       "exactly one value"},
      {R"(tfrt_test.benchmark "b"() count = 1 {})", "expected duration_secs, max_count or"},
      {R"("k"() {type = tensor<1xf32>} : () -> ())", "cannot encode the 'type' attribute"},
      {R"("k"() {wide = [1 : i128]} : () -> ())", "cannot encode the 'wide' attribute"},
      {R"("k"() {table = {a = 1}} : () -> ())", "cannot encode the 'table' attribute"},
      {R"("k"() {a = dense<0> : tensor<9999999999xi8>} : () -> ())", "but the limit is"},
      {R"("k"() {a = dense<0> : tensor<600000000xi8>} : () -> ()
          "k"() {b = dense<1> : tensor<600000000xi8>} : () -> ())",
       "t.mlir:3:11: BEF files cannot encode the 'b' attribute: dense values that repeat"},
      {R"("k"() ({ "k"(%n) : (i32) -> () tfrt.return }) : () -> ())", "defined outside its region"},
      {R"("k"() ({ %a = arith.bitcast %a : f32 to f32 tfrt.return }) : () -> ())",
       "uses a value before its definition"},
      {"%m = memref.alloc() : memref<4xf32>", "'memref.alloc' belongs to the dialect 'memref'"},
      {R"("math.sqrt"(%x) : (f32) -> f32)",
       "t.mlir:2:1: 'math.sqrt' belongs to the dialect 'math'"},
      {"%v = arith.constant dense<1> : vector<2xi32>", "is not supported on 'vector<2xi32>'"},
      {"%v = arith.extsi %n : i32 to i128", "is not supported on 'i128'"},
      {"%v = arith.truncf %x downward : f32 to f16", "only with the rounding mode"},
      {"scf.forall (%i) in (4) {}", "'scf.forall' op is not supported; besides kernels and"},
      {"%g = func.constant @f : (i1, i32, f32) -> ()", "'func.constant' op is not supported"},
      {"scf.execute_region { tfrt.return }", "must end its region with scf.yield"},
      {R"("k"() {a = array<index: 1>} : () -> ())", "t.mlir:2:18: expected an integer or float"},
      {R"("k"(%n#4000000000) : (i32) -> ())", "%n has no result #4000000000"},
      {R"(%g:4000000000 = "k"() ({ "k"(%g#3999999999) : (i32) -> () }))", "%g has no result"},
      {"tfrt.return ^next:", "several blocks"},
  };
  for (const auto [body, message] : kCases) EXPECT_TRUE(IsRefused(InFunction(body), message));
}

TEST(CompileErrorTest, BadFunctionsAndFilesAreExplained) {
  constexpr BadProgram kCases[] = {
      {"func.func @f(%n: i32) { tfrt.return %n : i32 }",
       "'tfrt.return' op has 1 operands, but enclosing function returns 0"},
      {"func.func @f(%n: i32) -> f32 { tfrt.return %n : i32 }",
       "type of return operand 0 ('i32') doesn't match function result type ('f32')"},
      {R"(func.func @f() { "k"() : () -> () })", "1:18: all functions need to have a tfrt.return"},
      {R"(func.func @""() { return })", "a function needs a name"},
      {"func.func private @f()", "external functions are not allowed"},
      {"func.func @f() attributes {tfrt.native} { tfrt.return }", "cannot have a body"},
      {"func.func @f(%n: i32) -> i32 attributes {tfrt.sync} { tfrt.return %n : i32 }",
       "return value 0 is an argument in a sync function"},
      {"func.func @f() -> (i1, i1) attributes {tfrt.sync} {\n"
       "%t = tfrt.constant.i1 1 tfrt.return %t, %t : i1, i1 }",
       "return value 1 is duplicated in a sync function"},
      {"%c = tfrt.new.chain", "expected 'func.func' at the top level, found 'tfrt.new.chain'"},
      {"\x0B\xEF\x01", "t.mlir: this is a BEF file made by TFRT"},
      {"\xFF\xFE/", "UTF-16"},
  };
  for (const auto [text, message] : kCases) EXPECT_TRUE(IsRefused(text, message));
  EXPECT_TRUE(IsRefused(Compiled(InFunction("")), "expected MLIR, found a .weft file"));
}

TEST(CompileErrorTest, SeveralErrorsAreChainedUpToALimit) {
  const std::string text = InFunction(Repeat("tfrt.once @g() : () -> ()\n", 100));
  uint32_t line = 2;
  for (Status error = Compile({"t.mlir", text}).status(); !error.ok(); error = error.next()) {
    EXPECT_EQ(error.location()->line, line++);
  }
  EXPECT_EQ(line, 22);
}

std::string WithAttribute(std::string_view value) {
  return InFunction("\"k\"() {a = " + std::string(value) + "} : () -> ()");
}

std::string Nest(std::string_view open, std::string_view close, size_t depth) {
  return Repeat(open, depth) + Repeat(close, depth);
}

TEST(LimitTest, RegionsAndArraysNestUpToTheFormatsLimits) {
  const auto regions = [](size_t depth) { return InFunction(Nest("scf.if %p {\n", "}\n", depth)); };
  EXPECT_TRUE(Decompile(Compiled(regions(kMaxRegionDepth))).ok());
  EXPECT_TRUE(IsRefused(regions(kMaxRegionDepth + 1), ":102:1: regions nest more than 100 deep"));
  EXPECT_TRUE(Decompile(Compiled(WithAttribute(Nest("[", "]", kMaxAttributeDepth)))).ok());
  EXPECT_TRUE(IsRefused(WithAttribute(Nest("[", "]", kMaxAttributeDepth + 1)), "arrays nest more"));
}

TEST(LimitTest, TextThatWouldOverflowTheStackIsRefused) {
  constexpr size_t kDeep = 100'000;
  for (const char* open : {"[", "{a = ", "tuple<", "(", "loc(\"a\"(", "[ // ]\n", "[\"]\", ",
                           "[!a.b<//>, ", "[() -> i1, tuple<() -> i1, "}) {
    EXPECT_TRUE(IsRefused(WithAttribute(Repeat(open, kDeep)), "nest more than 256 deep")) << open;
  }
  EXPECT_TRUE(IsRefused(Repeat("module {", kDeep), "t.mlir:1:2057: brackets and aliases nest"));
  EXPECT_TRUE(IsRefused(WithAttribute("affine_map<(d) -> (" + Repeat("-", kDeep) + "d)>"),
                        "affine map or set is longer"));
}

TEST(LimitTest, AliasesCountAsWhatTheyStandFor) {
  const auto chain = [](size_t length, size_t copies) {
    std::string text = "#a0 = 1\n";
    for (size_t i = 1; i <= length; ++i) {
      text += "#a" + std::to_string(i) + " = [" +
              Repeat("#a" + std::to_string(i - 1) + ", ", copies) + "1]\n";
    }
    return text + WithAttribute("#a" + std::to_string(length));
  };
  EXPECT_TRUE(Compile({"t.mlir", chain(10, 2)}).ok());
  EXPECT_TRUE(IsRefused(chain(50, 2), "an alias stands for more than"));
  EXPECT_TRUE(IsRefused(chain(kMaxTextDepth + 1, 1), "nest more than 256 deep"));
}

TEST(LimitTest, TextThatWouldTakeQuadraticTimeOrMemoryIsRefused) {
  EXPECT_TRUE(IsRefused(WithAttribute(Repeat("9", 100'000)), "longer than 4096 characters"));
  EXPECT_TRUE(IsRefused(WithAttribute("tensor<" + Repeat("1x", 100'000) + "i1>"), "longer than"));
  EXPECT_TRUE(IsRefused(WithAttribute("1 : ui16000000"), "wider than 9999 bits"));
  EXPECT_TRUE(IsRefused(WithAttribute("dense<1> : tensor<2xi16000000>"), "wider than 9999 bits"));
  const auto loops = [](size_t depth) {
    return InFunction(
        Nest("scf.while : () -> () {\n", "scf.condition(%p) } do { scf.yield }\n", depth));
  };
  EXPECT_TRUE(Compile({"t.mlir", loops(4)}).ok());
  EXPECT_TRUE(IsRefused(loops(40), "conditions of other loops more than 4 deep"));
}

}  // namespace
}  // namespace weft
