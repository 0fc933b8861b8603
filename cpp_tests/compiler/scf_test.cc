// Runs programs written in MLIR's func and scf dialects.
#include <cstdint>
#include <tuple>

#include "cpp_tests/compiler/support.h"

namespace weft {
namespace {

constexpr std::string_view kPrograms = R"mlir(
func.func @factorial(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %small = arith.cmpi sle, %n, %one : i64
  %r = scf.if %small -> i64 {
    scf.yield %one : i64
  } else {
    %m = arith.subi %n, %one : i64
    %f = func.call @factorial(%m) : (i64) -> i64
    %product = arith.muli %f, %n : i64
    scf.yield %product : i64
  }
  return %r : i64
}
func.func @count(%from: i8, %to: i8, %step: i8) -> (i32, i8) {
  %zero = arith.constant 0 : i32
  %r:2 = scf.for %i = %from to %to step %step iter_args(%n = %zero, %last = %from) -> (i32, i8) : i8 {
    %one = arith.constant 1 : i32
    %more = arith.addi %n, %one : i32
    scf.yield %more, %i : i32, i8
  }
  return %r#0, %r#1 : i32, i8
}
func.func @triangle(%n: index, %weight: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %total = scf.for %i = %zero to %n step %one iter_args(%outer = %zero) -> index {
    %row = scf.for %j = %zero to %i step %one iter_args(%inner = %outer) -> index {
      %sum = scf.execute_region -> index {
        %added = arith.addi %inner, %weight : index
        scf.yield %added : index
      }
      scf.yield %sum : index
    }
    scf.yield %row : index
  }
  return %total : index
}
func.func @halvings(%start: i32) -> (i64, f32) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i32
  %r:3 = scf.while (%n = %start, %count = %zero) : (i32, i64) -> (i64, f32, i32) {
    %more = arith.cmpi sgt, %n, %one : i32
    %real = arith.sitofp %n : i32 to f32
    scf.condition(%more) %count, %real, %n : i64, f32, i32
  } do {
  ^body(%count: i64, %real: f32, %n: i32):
    %half = arith.shrsi %n, %one : i32
    %step = arith.extsi %one : i32 to i64
    %next = arith.addi %count, %step : i64
    scf.yield %half, %next : i32, i64
  }
  return %r#0, %r#1 : i64, f32
}
func.func @pick(%key: index, %other: i32) -> i32 {
  %r = scf.index_switch %key -> i32
  case 5000000000 {
    %ten = arith.constant 10 : i32
    scf.yield %ten : i32
  }
  case -1 {
    %twice = tfrt.add.i32 %other, %other
    scf.yield %twice : i32
  }
  default {
    scf.yield %other : i32
  }
  return %r : i32
}
)mlir";

TEST(ScfTest, IfRunsOnlyTheChosenBranch) {
  EXPECT_EQ(*Load(kPrograms).Call<int64_t>("factorial", int64_t{20}), 2432902008176640000);
}

TEST(ScfTest, ForStopsAtItsBoundEvenIfTheCounterWouldWrap) {
  using Counted = std::tuple<int32_t, int8_t>;
  const auto count = *Load(kPrograms).Find<Counted(int8_t, int8_t, int8_t)>("count");
  EXPECT_EQ(*count.Call(-3, 4, 3), Counted(3, 3));
  EXPECT_EQ(*count.Call(-3, 3, 3), Counted(2, 0));
  EXPECT_EQ(*count.Call(5, 5, 1), Counted(0, 5));
  EXPECT_EQ(*count.Call(0, 127, 100), Counted(2, 100));
  for (const int8_t step : {0, -1}) {
    EXPECT_EQ(count.Call(0, 9, step).status().message(),
              "a loop's step must be 1 or more, but is " + std::to_string(step));
  }
}

TEST(ScfTest, NestedRegionsSeeOuterValues) {
  EXPECT_EQ(*Load(kPrograms).Call<int64_t>("triangle", int64_t{10}, int64_t{3}), 135);
}

TEST(ScfTest, WhileGivesWhatItsLastConditionPassed) {
  using Halved = std::tuple<int64_t, float>;
  const auto halvings = *Load(kPrograms).Find<Halved(int32_t)>("halvings");
  EXPECT_EQ(*halvings.Call(1000), Halved(9, 1.0F));
  EXPECT_EQ(*halvings.Call(-4), Halved(0, -4.0F));
}

TEST(ScfTest, SwitchMatchesItsLabels) {
  const auto pick = *Load(kPrograms).Find<int32_t(int64_t, int32_t)>("pick");
  EXPECT_EQ(*pick.Call(5000000000, 7), 10);
  EXPECT_EQ(*pick.Call(-1, 7), 14);
  EXPECT_EQ(*pick.Call(0, 7), 7);
}

TEST(ScfTest, LoweringAddsNoFunctionsAndCanBeDecompiled) {
  EXPECT_EQ(Load(kPrograms).functions().size(), 5);
  const std::string bytes = Compiled(kPrograms);
  EXPECT_EQ(*Decompile(Compiled(*Decompile(bytes))), *Decompile(bytes));
}

}  // namespace
}  // namespace weft
