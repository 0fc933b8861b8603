// What can be given to a kernel and read from it, and what happens when that is done wrongly.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "weft/kernel_runner_matchers.h"

namespace weft {
namespace {

using testing::_;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

TEST(KernelRunnerTest, ArgumentsAccumulateAndCanBeChanged) {
  KernelRunner runner("tfrt_test.sum");
  EXPECT_EQ(runner.SetArgs(10, 20).RunAndGetResult<int32_t>(), 30);
  EXPECT_EQ(runner.SetArgs(300).RunAndGetResult<int32_t>(), 330);
  runner.GetArgAt<int32_t>(1) = -10;
  EXPECT_EQ(runner.RunAndGetResult<int32_t>(), 300);
}

TEST(KernelRunnerTest, TextArgumentsBecomeStrings) {
  KernelRunner runner("tfrt_test.append_string");
  EXPECT_EQ(runner.SetArgs("warp", std::string_view("weft")).RunAndGetResult<std::string>(),
            "warpweft");
  std::string buffer = "ab";
  EXPECT_EQ(KernelRunner("tfrt_test.append_string")
                .SetArgs(buffer.data(), "c")
                .RunAndGetResult<std::string>(),
            "abc");
}

TEST(KernelRunnerTest, LongLongIsA64BitInteger) {
  EXPECT_EQ(KernelRunner("tfrt.add.i64").SetArgs(1LL, -3LL).RunAndGetResult<int64_t>(), -2);
  EXPECT_EQ(KernelRunner("tfrt.add.ui64").SetArgs(1ULL, 2ULL).RunAndGetResult<uint64_t>(), 3);
  EXPECT_EQ(KernelRunner("tfrt.constant.i64").AddAttribute(5LL).RunAndGetResult<int64_t>(), 5);
}

TEST(KernelRunnerTest, AVariadicFunctionTakesTheRunsArgumentsAndResults) {
  KernelRunner sum("tfrt_test.do.async");
  sum.AddFunctionAttribute("tfrt_test.sum");
  EXPECT_EQ(sum.SetArgs(1, 2).RunAndGetResult<int32_t>(), 3);
  EXPECT_EQ(sum.SetArgs(4).RunAndGetResult<int32_t>(), 7);

  KernelRunner echo("tfrt_test.do.async");
  echo.AddFunctionAttribute("tfrt_test.multi_arg_result").SetArgs(1.5, "x");
  EXPECT_EQ((echo.RunAndGetResults<double, std::string>()), std::tuple(1.5, "x"));
}

TEST(KernelRunnerTest, ValuesNeedNotBeCopyable) {
  using Box = std::unique_ptr<int>;
  KernelRunner runner("test.double");
  runner.AddKernel<[](const Box& box) { return std::make_unique<int>(2 * *box); }>();
  EXPECT_EQ(*runner.SetArgs(std::make_unique<int>(21)).RunAndGetResult<Box>(), 42);
}

TEST(KernelRunnerTest, AFailedArgumentSkipsTheKernel) {
  KernelRunner runner("tfrt.add.i32");
  runner.SetArgs(1, MakeError({StatusCode::kUnavailable, "no input"}));
  EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kUnavailable, "no input"));
}

TEST(KernelRunnerTest, AttributesDataAndResourcesLastFromRunToRun) {
  KernelRunner runner("tfrt_test.sum_array_attr.i64");
  const std::vector<int64_t> terms = {100, 200};
  runner.AddResource<int64_t>("val", 4000).AddRequestContextData<int64_t>(50000);
  runner.AddStringAttribute("0x10").AddArrayAttribute<int64_t>(terms);
  for (int run = 0; run < 3; ++run) EXPECT_EQ(runner.RunAndGetResult<int64_t>(), 54316);
}

int32_t Subtract(Attribute<int32_t> a, Attribute<int32_t> b) { return *a - *b; }

TEST(KernelRunnerTest, AttributesArriveInCallOrderWhateverTheirNames) {
  for (const KernelOptions& options : {KernelOptions(), {.attribute_names = {"z", "a"}}}) {
    KernelRunner runner("test.subtract");
    runner.AddKernel<&Subtract>(options).AddAttribute(7).AddAttribute(2);
    EXPECT_EQ(runner.RunAndGetResult<int32_t>(), 5);
  }
}

TEST(KernelRunnerTest, PassesDenseAndTypeAttributes) {
  KernelRunner runner("test.describe");
  runner.AddKernel<[](DenseAttribute table, TypeAttribute type) {
    return std::pair(Tensor::Of(Shape(table.shape()), table.AsSpan<double>()),
                     std::string(DTypeName(type.get())));
  }>();
  runner.AddDenseAttribute(Tensor::Of<double>({3, 1}, {1, 2, 3})).AddTypeAttribute(WEFT_DTYPE_BF16);
  const auto [table, type] = runner.RunAndGetResults<Tensor, std::string>();
  EXPECT_THAT(table, TensorIs<double>({3, 1}, ElementsAre(1, 2, 3)));
  EXPECT_EQ(type, "bf16");
}

TEST(KernelRunnerTest, GivesSeveralResults) {
  EXPECT_EQ((KernelRunner("tfrt.div.i32").SetArgs(17, 5).RunAndGetResults<int32_t, int32_t>()),
            std::tuple(3, 2));
  EXPECT_EQ((KernelRunner("tfrt_test.multi_arg_result")
                 .SetArgs(1.5, "x")
                 .RunAndGetResults<double, std::string>()),
            std::tuple(1.5, "x"));
}

TEST(KernelRunnerTest, EachResultHasItsOwnStatus) {
  KernelRunner runner("tfrt_test.partial_fail");
  runner.Run(2);
  EXPECT_THAT(runner.TryGetResultAt<int32_t>(0), IsOkAndHolds(1));
  EXPECT_THAT(runner.TryGetResultAt<int32_t>(1),
              StatusIs(StatusCode::kInternal, "something bad happened"));
  EXPECT_THAT([&] { runner.GetResultAt<int32_t>(1); },
              ThrowsMessage<StatusError>(HasSubstr("something bad")));
}

TEST(KernelRunnerTest, ReportsEachFailureOnceAtTheRunnersLine) {
  const uint32_t line = __LINE__ + 1;
  KernelRunner runner("tfrt_test.report_error_async");
  for (int run = 0; run < 2; ++run) {
    testing::internal::CaptureStderr();
    EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kInternal, HasSubstr("asynchronously")));
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                HasSubstr("Diagnostic: " __FILE__ ":" + std::to_string(line) + ":"));
    EXPECT_THAT(runner.diagnostics(), ElementsAre(StatusIs(_, EndsWith("asynchronously"))));
  }
}

TEST(KernelRunnerTest, SeesTheFailureOfAKernelWithNoResults) {
  KernelRunner runner("test.refuse");
  runner.AddKernel<[] { return Status(StatusCode::kPermissionDenied, "refused"); }>();
  EXPECT_THAT(runner.TryRun(0), StatusIs(StatusCode::kPermissionDenied, "refused"));
  EXPECT_THROW(runner.Run(0), StatusError);
}

TEST(KernelRunnerTest, UsesAGivenHostAndOnlyItsKernels) {
  const HostContext host({.single_threaded_queue = true});
  KernelRunner runner("test.later", &host);
  runner.AddKernel<[](ExecutionContext context) { return context.Async([] { return 8; }); }>();
  EXPECT_EQ(runner.RunAndGetResult<int32_t>(), 8);
  EXPECT_NE(host.FindKernel("test.later"), nullptr);
  EXPECT_THAT(KernelRunner("tfrt.new.chain", &host).TryRun(1), StatusIs(StatusCode::kNotFound, _));
}

TEST(KernelRunnerMisuseTest, UnknownKernel) {
  EXPECT_THAT(KernelRunner("tfrt.ad.i32").TryRun(1),
              StatusIs(StatusCode::kNotFound,
                       "Kernel not found: tfrt.ad.i32; did you mean 'tfrt.add.i32'?"));
  EXPECT_THAT(KernelRunner("tfrt_test.do.async").AddFunctionAttribute("absent").TryRun(0),
              StatusIs(StatusCode::kNotFound, HasSubstr("absent")));
}

TEST(KernelRunnerMisuseTest, AnUnknownKernelIsPlacedAtTheRunnersLine) {
  const uint32_t line = __LINE__ + 1;
  KernelRunner runner("absent");
  for (const Status& status : {runner.TryRun(1), runner.RunWhile([] { return false; })}) {
    EXPECT_EQ(status.location().value_or(Location()).line, line);
  }
}

TEST(KernelRunnerMisuseTest, WrongArguments) {
  const auto add = [](auto... arguments) {
    return KernelRunner("tfrt.add.i32").SetArgs(arguments...).TryRun(1);
  };
  const auto invalid = [](auto... parts) {
    return StatusIs(StatusCode::kInvalidArgument,
                    AllOf(HasSubstr("tfrt.add.i32"), HasSubstr(parts)...));
  };
  EXPECT_THAT(add(1), invalid("2", "1"));
  EXPECT_THAT(add(1, 2, 3), invalid("operand"));
  EXPECT_THAT(add(1, 2.0F), invalid("f32"));
  EXPECT_THAT(add(1, std::vector{2}), invalid("vector"));
  EXPECT_THAT(add(1, AsyncValue()), invalid("empty AsyncValue as argument 1"));
}

TEST(KernelRunnerMisuseTest, WrongUserType) {
  EXPECT_THROW(KernelRunner("ts.print_shape").SetArgs(Tensor()).Run(1), StatusError);
  EXPECT_THROW(KernelRunner("tfrt_test.sum").SetArgs(1, 2, Shape()).Run(1), StatusError);
  EXPECT_THAT(KernelRunner("ts.get_num_elements").SetArgs(Tensor()).TryRun(1),
              StatusIs(StatusCode::kInvalidArgument,
                       AllOf(HasSubstr("!ts.shape"), HasSubstr("!tfrt_tensor.tensor"))));
}

TEST(KernelRunnerMisuseTest, WrongAttributes) {
  const auto invalid = StatusIs(StatusCode::kInvalidArgument, HasSubstr("attribute"));
  EXPECT_THAT(KernelRunner("tfrt.constant.i64").TryRun(1), invalid);
  EXPECT_THAT(KernelRunner("tfrt.constant.i64").AddAttribute<int32_t>(1).TryRun(1), invalid);
  EXPECT_THAT(KernelRunner("ts.build_shape").AddArrayAttribute<int32_t>({1}).TryRun(1), invalid);
  EXPECT_THAT(KernelRunner("ts.build_shape")
                  .AddDenseAttribute(Tensor::Of<std::string>({}, {"x"}))
                  .TryRun(1),
              invalid);
}

TEST(KernelRunnerMisuseTest, WrongNumberOfResults) {
  KernelRunner runner("tfrt.div.i32");
  runner.SetArgs(1, 1);
  for (const size_t count : {size_t{0}, size_t{1}, size_t{3}, SIZE_MAX}) {
    EXPECT_THAT(runner.TryRun(count), StatusIs(StatusCode::kInvalidArgument, HasSubstr("result")));
  }
  EXPECT_THAT(runner.TryRun(2), IsOk());
}

TEST(KernelRunnerMisuseTest, ReadingWhatIsNotThere) {
  KernelRunner runner("tfrt.negate.i32");
  runner.SetArgs(1);
  EXPECT_THAT(runner.TryGetResultAt<int32_t>(0),
              StatusIs(StatusCode::kFailedPrecondition, HasSubstr("no run")));
  runner.Run(1);
  EXPECT_THAT(runner.TryGetResultAt<int32_t>(1),
              StatusIs(StatusCode::kOutOfRange, HasSubstr("no result 1")));
  EXPECT_THAT(
      runner.TryGetResultAt<float>(0),
      StatusIs(StatusCode::kInvalidArgument, HasSubstr("i32 as result 0, but it was read as f32")));
  EXPECT_THROW(runner.GetArgAt<int64_t>(0), StatusError);
  EXPECT_THROW(runner.GetArgAt<int32_t>(1), StatusError);
}

TEST(KernelRunnerMisuseTest, AMistakeInSettingUpFailsTheRun) {
  EXPECT_THAT(KernelRunner("tfrt.new.chain").AddResource<int>("n").AddResource<int>("n").TryRun(1),
              StatusIs(StatusCode::kAlreadyExists, HasSubstr("'n'")));
  EXPECT_THAT(KernelRunner("tfrt.add.i32").AddKernel<&Subtract>().TryRun(1),
              StatusIs(StatusCode::kAlreadyExists, HasSubstr("tfrt.add.i32")));
  EXPECT_THAT(KernelRunner("tfrt.new.chain").AddPlugin("absent.so").TryRun(1),
              StatusIs(_, HasSubstr("absent.so")));
}

TEST(MatchersTest, RejectWhatDiffers) {
  const Result<int> failed = Status(StatusCode::kAborted, "stop");
  EXPECT_THAT(failed, Not(IsOk()));
  EXPECT_THAT(failed, Not(IsOkAndHolds(_)));
  EXPECT_THAT(failed, Not(StatusIs(StatusCode::kInternal, _)));
  EXPECT_THAT(failed, Not(StatusIs(_, "go")));
  EXPECT_THAT(Result<int>(1), Not(IsOkAndHolds(2)));
  const Tensor tensor = Tensor::Of<float>({2}, {1, 2});
  EXPECT_THAT(tensor, Not(TensorIs<double>({2}, _)));
  EXPECT_THAT(tensor, Not(TensorIs<float>({2, 1}, _)));
  EXPECT_THAT(tensor, Not(TensorIs<float>({2}, IsEmpty())));
}

TEST(MatchersTest, DescribeBothSides) {
  EXPECT_EQ(testing::PrintToString(Result<int>(Status(StatusCode::kAborted, "stop"))),
            "ABORTED: stop");
  EXPECT_EQ(testing::PrintToString(Result<int>(4)), "4");
  EXPECT_EQ(testing::DescribeMatcher<Status>(StatusIs(StatusCode::kAborted, "stop")),
            "is a status whose code is equal to ABORTED and whose message is equal to \"stop\"");
  EXPECT_EQ(testing::DescribeMatcher<Result<int>>(IsOkAndHolds(4)),
            "holds a value that is equal to 4");
}

}  // namespace
}  // namespace weft
