// The other ways in: bytecode, long functions in pieces, and the table of ops.
#include <string>

#include "cpp_tests/compiler/support.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "weft/compiler/parser.h"
#include "weft/compiler/piecewise.h"
#include "weft/executor/format/writer.h"
#include "weft/mlir_dialects/kernel_ops.h"

namespace weft {
namespace {

std::string ToBytecode(std::string_view text, UnplacedOps unplaced = UnplacedOps::kPlace) {
  const auto context = NewContext();
  const auto module = ParseModule("t.mlir", text, *context, unplaced);
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  EXPECT_TRUE(succeeded(mlir::writeBytecodeToFile(*module, stream)));
  return bytes;
}

TEST(BytecodeTest, CompilesLikeItsText) {
  EXPECT_EQ(*Compile({"t.mlirbc", ToBytecode(kEveryForm)}), Compiled(kEveryForm));
}

TEST(BytecodeTest, AnOpWithoutAPositionIsKnownByName) {
  const std::string bytecode = ToBytecode(InFunction(R"(
      "first"() : () -> () loc(unknown)
      "second"() : () -> () loc("layer"))"),
                                          UnplacedOps::kKeep);
  const std::string bytes = *Compile({"t.mlirbc", bytecode});
  const std::string errors = Program::Load(Host(), bytes).status().ToString();
  EXPECT_TRUE(errors.starts_with("first: unknown kernel name 'first'")) << errors;
  EXPECT_NE(errors.find("\nlayer: unknown kernel name 'second'"), std::string::npos) << errors;
  EXPECT_EQ(Compiled(*Decompile(bytes)), bytes);
}

TEST(BytecodeTest, DamageNeverCrashes) {
  const std::string bytes = ToBytecode(InFunction("%y = arith.addf %x, %x : f32"));
  size_t refused = 0;
  for (size_t i = 4; i < bytes.size(); ++i) {
    std::string flipped = bytes;
    flipped[i] = static_cast<char>(flipped[i] ^ 0x55);
    refused += Compile({"t.mlirbc", flipped}).ok() ? 0 : 1;
  }
  EXPECT_GT(refused, bytes.size() / 2);
  EXPECT_TRUE(
      IsRefused(bytes.substr(0, bytes.size() / 2), "t.mlir: cannot read the MLIR bytecode"));
}

// Empty if the text is not compiled in pieces.
std::string InPieces(std::string_view text, size_t piece_size) {
  const auto context = NewContext();
  const std::optional<ProgramDef> program = EmitPiecewise({"t.mlir", text}, *context, piece_size);
  return program ? *WriteProgram(*program) : "";
}

TEST(PiecewiseTest, GivesTheSameBytesWhereverItCuts) {
  const std::string standard = R"mlir(
      func.func @g(%n: index, %m: i64) -> i64 attributes {note = "{"} {  // }
        %same = arith.index_cast %n : index to i64
        %pair:2 = arith.mului_extended %same,
            %m : i64
        %r = scf.for
            %i = %n to %n step %n iter_args(%sum = %pair#1) -> i64 {
          %next = arith.addi %sum, %pair#0 : i64
          scf.yield %next : i64
        }
        %next = call @g(%n, %r) : (index, i64) -> i64 loc("call")
        return %next : i64
      } func.func @h() { return })mlir";
  for (const size_t piece_size : {1, 70, 200}) {
    EXPECT_TRUE(InPieces(kEveryForm, piece_size) == Compiled(kEveryForm)) << piece_size;
  }
  EXPECT_TRUE(InPieces(standard, 130) == Compiled(standard));
}

TEST(PiecewiseTest, LeavesErrorsAndAliasesToTheWholeParse) {
  const auto cut_before = [](std::string_view rest) {
    return InPieces("#one = 1\n" + InFunction("%c = tfrt.new.chain\n" + std::string(rest)), 1);
  };
  EXPECT_NE(cut_before("%d = tfrt.new.chain"), "");
  for (const char* rest :
       {"%c = tfrt.new.chain", "%d = tfrt.add.i32 %n, %c", "%d = tfrt.add.i32 %n, %later",
        "%d = tfrt.call @f() : () -> i1", "tfrt.return\n%d = tfrt.new.chain",
        "%d = tfrt.constant.i64 #one", "%d = \"k\"() {a = {}} : () -> i1"}) {
    EXPECT_EQ(cut_before(rest), "") << rest;
  }
}

TEST(PiecewiseTest, ALongFunctionRunsAndItsErrorsKeepTheirLines) {
  constexpr int kOps = 12'000;
  std::string text = "func.func @f(%v0: i32) -> i32 {\n";
  for (int i = 0; i < kOps; ++i) {
    text += llvm::formatv("  %v{0} = tfrt.add.i32 %v{1}, %v0\n", i + 1, i);
  }
  ASSERT_GT(text.size(), kPieceSize);
  EXPECT_EQ(*Load(text + "tfrt.return %v12000 : i32 }").Call<int32_t>("f", 2), 2 * (kOps + 1));
  EXPECT_TRUE(IsRefused(text + "tfrt.return }", "t.mlir:12002:1: 'tfrt.return' op has 0 operands"));
}

TEST(KernelOpTest, EveryOpWithoutAttributesBindsToItsKernel) {
  const auto context = NewContext();
  std::string text;
  int count = 0;
  for (const dialects::KernelOpDef& op : dialects::KernelOpDefs()) {
    const llvm::StringRef name = op.name;
    if (name.contains("_s.") || name.ends_with("_sync") || name.ends_with("shape.0")) continue;
    EXPECT_NE(Host().FindKernel(name), nullptr) << op.name;
    if (op.form != dialects::AttributeForm::kNone) continue;
    const auto type = llvm::cast<mlir::FunctionType>(mlir::parseType(op.type, context.get()));
    std::vector<std::string> names;
    std::vector<std::string> parameters;
    for (const mlir::Type input : type.getInputs()) {
      names.push_back(llvm::formatv("%{0}", names.size()));
      parameters.push_back(llvm::formatv("{0}: {1}", names.back(), input));
    }
    text += llvm::formatv("func.func @f{0}({1}) {{ {2} {3} tfrt.return }\n", count++,
                          llvm::join(parameters, ","), name, llvm::join(names, ","));
  }
  EXPECT_EQ(Load(text).functions().size(), count);
}

}  // namespace
}  // namespace weft
