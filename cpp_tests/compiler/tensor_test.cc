#include <gtest/gtest.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "cpp_tests/compiler/support.h"
#include "weft/compiler/parser.h"
#include "weft/compiler/piecewise.h"
#include "weft/executor/format/writer.h"
#include "weft/tensor.h"
#include "weft/tensor_kernels.h"

namespace weft {
namespace {

TEST(TensorProgramTest, KeepsItsTargetAndLabels) {
  const std::string_view text = R"mlir(
      func.func @f(%n: i32, %x: tensor<2xf32> {weft.name = "x", weft.shape = "s"})
          -> (tensor<2xf32> {weft.name = "y"}) { return %x : tensor<2xf32> })mlir";
  EXPECT_EQ(Load(text).target(), "cpu");
  const Program program = *Program::Load(Host(), *Compile({"t.mlir", text}, {.target = "ref"}));
  EXPECT_EQ(program.target(), "ref");
  const Function function = *program.Find("f");
  EXPECT_EQ(function.argument_labels().at(0).name, "");
  EXPECT_EQ(function.argument_labels().at(1).name, "x");
  EXPECT_EQ(function.argument_labels().at(1).shape, "s");
  EXPECT_EQ(function.result_labels().at(0).name, "y");
  EXPECT_EQ(Load(InFunction("")).target(), "");
}

TEST(TensorProgramTest, OnlyFunctionsWithoutTensorsAreParsedInPieces) {
  const auto in_pieces = [](const std::string& text) {
    const auto context = NewContext();
    const std::optional<ProgramDef> program = EmitPiecewise({"t.mlir", text}, *context, 1);
    return program ? *WriteProgram(*program) : "";
  };
  const std::string with_tensors = R"mlir(
      func.func @passes_on(%x: tensor<2xf32>) -> tensor<2xf32> {
        return %x : tensor<2xf32>
      }
      func.func @g(%n: i32) {
        %c = weft_tensor.constant dense<1.0> : tensor<2xf32>
        return
      })mlir";
  const std::string without = InFunction(R"mlir(
      %c = "k"() {table = dense<1> : tensor<2xi32>} : () -> i32
      %d = tfrt.add.i32 %n, %c)mlir");
  EXPECT_EQ(in_pieces(with_tensors), "");
  EXPECT_TRUE(in_pieces(without + with_tensors) == Compiled(without + with_tensors));
}

constexpr std::string_view kStacks = R"mlir(
    !stack = tensor<?x?xi64>
    !row = tensor<?xi64>
    func.func @counted(%n: index, %row: !row) -> !stack {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %empty = weft_tensor.zeros %n : index -> !stack
      %full = scf.for %i = %zero to %n step %one iter_args(%stack = %empty) -> !stack {
        %next = weft_tensor.set_row %stack, %i, %row : !stack, index, !row
        scf.yield %next : !stack
      }
      return %full : !stack
    }
    func.func @conditional(%n: i64, %row: !row) -> !stack {
      %zero = arith.constant 0 : i64
      %one = arith.constant 1 : i64
      %empty = weft_tensor.zeros %n : i64 -> !stack
      %end:2 = scf.while (%i = %zero, %stack = %empty) : (i64, !stack) -> (i64, !stack) {
        %more = arith.cmpi slt, %i, %n : i64
        scf.condition(%more) %i, %stack : i64, !stack
      } do {
      ^body(%i: i64, %stack: !stack):
        %next = weft_tensor.set_row %stack, %i, %row : !stack, i64, !row
        %later = arith.addi %i, %one : i64
        scf.yield %later, %next : i64, !stack
      }
      return %end#1 : !stack
    }
    func.func @once(%stack: !stack, %row: !row) -> !stack {
      %zero = arith.constant 0 : i64
      %next = weft_tensor.set_row %stack, %zero, %row : !stack, i64, !row
      return %next : !stack
    })mlir";

TEST(SetRowTest, ALoopNeverCopiesItsStack) {
  constexpr int64_t kRows = 10'000;
  const std::vector<int64_t> wanted(kRows * 2, 7);
  for (const int threads : {1, 2}) {
    // There is no room for a second stack.
    const HostContext host({.threads = threads, .memory_per_call = kRows * sizeof(int64_t) * 3});
    ASSERT_TRUE(RegisterBasicKernels(host.kernels()).ok());
    ASSERT_TRUE(RegisterTensorKernels(host.kernels()).ok());
    const Program program = *Program::Load(host, Compiled(kStacks));
    for (const char* name : {"counted", "conditional", "counted", "counted"}) {
      EXPECT_EQ(*program.Call<Tensor>(name, kRows, Tensor::Of<int64_t>({2}, {7, 7})),
                Tensor::Of<int64_t>({kRows, 2}, wanted));
    }
  }
}

TEST(SetRowTest, LeavesMemoryThatOthersCanSee) {
  const Program program = Load(kStacks);
  const Tensor row = Tensor::Of<int64_t>({1}, {5});
  const Tensor wanted = Tensor::Of<int64_t>({2, 1}, {5, 2});

  std::array<int64_t, 2> lent = {1, 2};
  Tensor borrower = *Tensor::Wrap(WEFT_DTYPE_I64, {2, 1}, {lent.data(), [](void*) {}});
  EXPECT_EQ(*program.Call<Tensor>("once", std::move(borrower), row), wanted);
  EXPECT_EQ(lent[0], 1);

  const Tensor kept = *program.Call<Tensor>("counted", int64_t{2}, Tensor::Of<int64_t>({1}, {2}));
  EXPECT_EQ(*program.Call<Tensor>("once", kept, row), wanted);
  Tensor result;
  ASSERT_TRUE(program.Find("once")->CallWithTensors(std::array{&kept, &row}, {&result, 1}).ok());
  EXPECT_EQ(result, wanted);
  EXPECT_EQ(kept, Tensor::Of<int64_t>({2, 1}, {2, 2}));
}

}  // namespace
}  // namespace weft
