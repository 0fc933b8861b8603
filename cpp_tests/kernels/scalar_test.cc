// The scalar tfrt.* kernels, above all at the edges of their types.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "weft/cpp_tests/support/run_kernel.h"
#include "weft/float16.h"

namespace weft {
namespace {

using testing::HasSubstr;
using Names = std::vector<std::string>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST(ScalarTest, EveryFamilyCoversItsTypes) {
  const HostContext host;
  ASSERT_THAT(RegisterBasicKernels(host.kernels()), IsOk());
  const auto expect = [&](const Names& ops, std::initializer_list<Names> groups) {
    for (const std::string& op : ops) {
      for (const Names& types : groups) {
        for (const std::string& type : types)
          EXPECT_NE(host.FindKernel("tfrt." + op + type), nullptr) << op << type;
      }
    }
  };
  const Names integers = {"i8", "i16", "i32", "i64", "ui8", "ui16", "ui32", "ui64"};
  const Names floats = {"f16", "bf16", "f32", "f64"};
  const Names complexes = {"complex64", "complex128"};
  expect({"constant.", "print.", "equal.", "notequal.", "select."},
         {{"i1"}, integers, floats, complexes});
  expect({"add.", "minus.", "mul.", "negate.", "div."}, {integers, floats, complexes});
  expect({"rem.", "minimum.", "maximum.", "less.", "lessequal.", "greater.", "greaterequal."},
         {integers, floats});
  expect({"ieee_div.", "minnum.", "maxnum.", "cast.i1_to_", "cast.ui64_to_"}, {floats});
  expect({"and.", "or.", "xor.", "not.", "cast.bf16_to_"}, {{"i1"}, integers});
  expect({"shl.", "shr."}, {integers});
}

// Compares every operation on T with the same in 128 bits, where nothing overflows.
template <typename T>
void CheckIntegerOperations() {
  using Wide = __int128;
  using Limits = std::numeric_limits<T>;
  constexpr int kBits = 8 * sizeof(T);
  std::mt19937_64 random(kBits);
  const std::vector<T> values = {0,
                                 1,
                                 static_cast<T>(-1),
                                 kBits - 1,
                                 kBits,
                                 Limits::min(),
                                 Limits::max(),
                                 static_cast<T>(random())};
  const auto check = [&]<typename R>(const std::string& op, R /*type*/,
                                     Wide (*expected)(Wide, Wide)) {
    KernelRunner runner("tfrt." + op + "." + std::string(TypeName<T>()));
    runner.SetArgs(T(), T());
    for (const T a : values) {
      for (const T b : values) {
        runner.GetArgAt<T>(0) = a;
        runner.GetArgAt<T>(1) = b;
        ASSERT_EQ(runner.RunAndGetResult<R>(), static_cast<R>(expected(a, b)))
            << runner.name() << " of " << +a << " and " << +b;
      }
    }
  };
  check("add", T(), [](Wide a, Wide b) { return a + b; });
  check("minus", T(), [](Wide a, Wide b) { return a - b; });
  check("mul", T(), [](Wide a, Wide b) { return a * static_cast<int64_t>(b); });
  check("minimum", T(), [](Wide a, Wide b) { return a < b ? a : b; });
  check("maximum", T(), [](Wide a, Wide b) { return a < b ? b : a; });
  check("and", T(), [](Wide a, Wide b) { return a & b; });
  check("or", T(), [](Wide a, Wide b) { return a | b; });
  check("xor", T(), [](Wide a, Wide b) { return a ^ b; });
  check("shl", T(), [](Wide a, Wide b) { return a << (b < 0 || b > kBits ? kBits : b); });
  check("shr", T(), [](Wide a, Wide b) { return a >> (b < 0 || b > kBits ? kBits : b); });
  check("equal", false, [](Wide a, Wide b) -> Wide { return a == b; });
  check("notequal", false, [](Wide a, Wide b) -> Wide { return a != b; });
  check("less", false, [](Wide a, Wide b) -> Wide { return a < b; });
  check("lessequal", false, [](Wide a, Wide b) -> Wide { return a <= b; });
  check("greater", false, [](Wide a, Wide b) -> Wide { return a > b; });
  check("greaterequal", false, [](Wide a, Wide b) -> Wide { return a >= b; });
}

TEST(ScalarTest, IntegersWrapAndShiftsMayBeOfAnyLength) {
  CheckIntegerOperations<int8_t>();
  CheckIntegerOperations<uint16_t>();
  CheckIntegerOperations<int32_t>();
  CheckIntegerOperations<int64_t>();
  CheckIntegerOperations<uint64_t>();
  EXPECT_EQ(Eval<int32_t>("tfrt.negate.i32", INT32_MIN), INT32_MIN);
  EXPECT_EQ(Eval<uint8_t>("tfrt.not.ui8", uint8_t{0x0f}), 0xf0);
}

TEST(ScalarTest, LogicAndSelection) {
  EXPECT_FALSE(Eval<bool>("tfrt.not.i1", true));
  EXPECT_FALSE(Eval<bool>("tfrt.and.i1", true, false));
  EXPECT_TRUE(Eval<bool>("tfrt.xor.i1", true, false));
  EXPECT_EQ(Eval<double>("tfrt.select.f64", true, 1.0, 2.0), 1);
  EXPECT_EQ(Eval<double>("tfrt.select.f64", false, 1.0, 2.0), 2);
}

TEST(ScalarTest, FalseIsLessThanTrue) {
  for (const bool a : {false, true}) {
    for (const bool b : {false, true}) {
      EXPECT_EQ(Eval<bool>("tfrt.less.i1", a, b), !a && b);
      EXPECT_EQ(Eval<bool>("tfrt.lessequal.i1", a, b), !a || b);
      EXPECT_EQ(Eval<bool>("tfrt.greater.i1", a, b), a && !b);
      EXPECT_EQ(Eval<bool>("tfrt.greaterequal.i1", a, b), a || !b);
      EXPECT_EQ(Eval<bool>("tfrt.minimum.i1", a, b), a && b);
      EXPECT_EQ(Eval<bool>("tfrt.maximum.i1", a, b), a || b);
    }
  }
}

TEST(ScalarTest, DivisionTruncatesTowardZero) {
  EXPECT_EQ((KernelRunner("tfrt.div.i32").SetArgs(-7, 2).RunAndGetResults<int32_t, int32_t>()),
            std::tuple(-3, -1));
  EXPECT_EQ(Eval<int32_t>("tfrt.rem.i32", 7, -2), 1);
  EXPECT_EQ(Eval<uint32_t>("tfrt.rem.ui32", 0U, UINT32_MAX), 0);
  EXPECT_EQ(Eval<double>("tfrt.rem.f64", -7.5, 2.0), -1.5);
}

TEST(ScalarTest, DivisionByZeroFailsUnlessItIsIeee) {
  const auto fails = StatusIs(StatusCode::kInternal, "Divide by zero");
  EXPECT_THAT(KernelRunner("tfrt.div.i32").SetArgs(1, 0).TryRun(2), fails);
  EXPECT_THAT(KernelRunner("tfrt.rem.ui32").SetArgs(1U, 0U).TryRun(1), fails);
  EXPECT_THAT(KernelRunner("tfrt.div.f64").SetArgs(1.0, -0.0).TryRun(1), fails);
  EXPECT_THAT(KernelRunner("tfrt.div.f16").SetArgs(Half{1}, Half{0x8000}).TryRun(1), fails);
  EXPECT_EQ(Eval<double>("tfrt.ieee_div.f64", 1.0, -0.0), -kInfinity);
}

TEST(ScalarTest, AQuotientThatDoesNotFitFails) {
  const auto fails = StatusIs(StatusCode::kInternal, HasSubstr("/ -1 does not fit"));
  EXPECT_THAT(KernelRunner("tfrt.div.i32").SetArgs(INT32_MIN, -1).TryRun(2), fails);
  EXPECT_THAT(KernelRunner("tfrt.div.i8").SetArgs(int8_t{-128}, int8_t{-1}).TryRun(2), fails);
  EXPECT_THAT(KernelRunner("tfrt.rem.i64").SetArgs(INT64_MIN, int64_t{-1}).TryRun(1), fails);
}

TEST(ScalarTest, FloatsRoundInTheirOwnPrecision) {
  EXPECT_EQ(Eval<float>("tfrt.add.f32", 16777216.0F, 1.0F), 16777216.0F);
  EXPECT_EQ(ToDouble(Eval<Half>("tfrt.add.f16", RoundTo<Half>(2048), RoundTo<Half>(3))), 2052);
  EXPECT_EQ(ToDouble(Eval<BFloat16>("tfrt.mul.bf16", RoundTo<BFloat16>(17), RoundTo<BFloat16>(17))),
            288);
  using Complex = std::complex<double>;
  EXPECT_EQ(Eval<Complex>("tfrt.mul.complex128", Complex(1, 2), Complex(3, 4)), Complex(-5, 10));
}

TEST(ScalarTest, NanAndNegativeZero) {
  EXPECT_TRUE(std::isnan(Eval<double>("tfrt.minimum.f64", 1.0, kNan)));
  EXPECT_TRUE(std::isnan(Eval<double>("tfrt.maximum.f64", kNan, 1.0)));
  EXPECT_EQ(Eval<double>("tfrt.minnum.f64", kNan, 1.0), 1);
  EXPECT_EQ(Eval<double>("tfrt.maxnum.f64", 1.0, kNan), 1);
  for (const double zero : {0.0, -0.0}) {
    EXPECT_TRUE(std::signbit(Eval<double>("tfrt.minimum.f64", zero, -zero)));
    EXPECT_FALSE(std::signbit(Eval<double>("tfrt.maximum.f64", zero, -zero)));
  }
  EXPECT_TRUE(Eval<bool>("tfrt.notequal.f64", kNan, kNan));
  EXPECT_FALSE(Eval<bool>("tfrt.greaterequal.f64", kNan, 0.0));
  EXPECT_TRUE(Eval<bool>("tfrt.equal.f16", Half{0}, Half{0x8000}));
}

TEST(ScalarTest, CastsTruncateSaturateOrWrap) {
  EXPECT_EQ(Eval<int64_t>("tfrt.cast.f32_to_i64", -2.9F), -2);
  EXPECT_EQ(Eval<int64_t>("tfrt.cast.f64_to_i64", 0x1p63), INT64_MAX);
  EXPECT_EQ(Eval<int32_t>("tfrt.cast.f64_to_i32", -kInfinity), INT32_MIN);
  EXPECT_EQ(Eval<int32_t>("tfrt.cast.f64_to_i32", kNan), 0);
  EXPECT_EQ(Eval<uint8_t>("tfrt.cast.f32_to_ui8", -3.0F), 0);
  EXPECT_EQ(Eval<int8_t>("tfrt.cast.i32_to_i8", 384), -128);
  EXPECT_EQ(Eval<uint64_t>("tfrt.cast.i32_to_ui64", -1), UINT64_MAX);
  EXPECT_EQ(Eval<float>("tfrt.cast.f64_to_f32", 1e300), kInfinity);
  EXPECT_TRUE(Eval<bool>("tfrt.cast.i32_to_i1", 256));
  EXPECT_EQ(Eval<int32_t>("tfrt.bitcast.f32_to_i32", 1.0F), 0x3f800000);
}

TEST(ScalarTest, ConstantsAndDevices) {
  EXPECT_EQ(KernelRunner("tfrt.constant.ui64").AddAttribute(UINT64_MAX).RunAndGetResult<uint64_t>(),
            UINT64_MAX);
  // In the order of their names: imaginary, real.
  EXPECT_EQ(KernelRunner("tfrt.constant.complex64")
                .AddAttribute(2.0F)
                .AddAttribute(1.0F)
                .RunAndGetResult<std::complex<float>>(),
            std::complex<float>(1, 2));
  EXPECT_THAT(KernelRunner("tfrt.get_device").AddStringAttribute("CPU:0").TryRun(1), IsOk());
  EXPECT_THAT(KernelRunner("tfrt.get_device").AddStringAttribute("TPU:0").TryRun(1),
              StatusIs(StatusCode::kInternal, "cannot find device TPU:0"));
}

TEST(ScalarTest, Printing) {
  EXPECT_EQ(PrintedBy("tfrt.print.i1", true), "int1 = 1\n");
  EXPECT_EQ(PrintedBy("tfrt.print.i8", int8_t{-65}), "int8 = -65\n");
  EXPECT_EQ(PrintedBy("tfrt.print.ui64", UINT64_MAX), "uint64 = 18446744073709551615\n");
  EXPECT_EQ(PrintedBy("tfrt.print.f16", Half{0x3c00}), "f16 = 15360\n");
  EXPECT_EQ(PrintedBy("tfrt.print.f32", 0.25F), "f32 = 0.250000\n");
  const double lowest = std::numeric_limits<double>::lowest();
  EXPECT_EQ(PrintedBy("tfrt.print.f64", lowest), "f64 = " + std::to_string(lowest) + "\n");
  EXPECT_EQ(PrintedBy("tfrt.print.complex64", std::complex<float>(1, -2)),
            "complex64 = 1.000000+-2.000000i\n");
}

// Between each finite number and the next: both ends are exact, and the midpoint goes to the even.
template <typename T>
void CheckEveryRounding(uint16_t infinity) {
  for (uint16_t bits = 0; bits + 1 < infinity; ++bits) {
    const double low = ToDouble(T{bits});
    const double middle = (low + ToDouble(T{static_cast<uint16_t>(bits + 1)})) / 2;
    ASSERT_EQ(RoundTo<T>(low).bits, bits);
    ASSERT_EQ(RoundTo<T>(-low).bits, bits | 0x8000);
    ASSERT_EQ(RoundTo<T>(std::nextafter(middle, 0)).bits, bits);
    ASSERT_EQ(RoundTo<T>(middle).bits, bits + (bits % 2));
    ASSERT_EQ(RoundTo<T>(std::nextafter(middle, kInfinity)).bits, bits + 1);
  }
  EXPECT_EQ(RoundTo<T>(1e300).bits, infinity);
  EXPECT_EQ(RoundTo<T>(1e-300).bits, 0);
  EXPECT_TRUE(std::isnan(ToDouble(RoundTo<T>(kNan))));
}

TEST(Float16Test, RoundsToNearestWithTiesToEven) {
  CheckEveryRounding<Half>(0x7c00);
  CheckEveryRounding<BFloat16>(0x7f80);
  EXPECT_EQ(ToDouble(RoundTo<Half>(65519)), 65504);
  EXPECT_EQ(ToDouble(RoundTo<Half>(65520)), kInfinity);
  // Through a double this would be a tie, and go down.
  EXPECT_EQ(ToDouble(RoundTo<BFloat16>((int64_t{257} << 52) + 1)), 258 * 0x1p52);
}

TEST(Float16Test, BitsMeanWhatTheFormatsSay) {
  EXPECT_EQ(ToDouble(Half{0x0001}), 0x1p-24);
  EXPECT_EQ(ToDouble(Half{0xc500}), -5);
  for (uint16_t bits = 0; bits <= 0x7f80; ++bits) {
    ASSERT_EQ(ToDouble(BFloat16{bits}), std::bit_cast<float>(uint32_t{bits} << 16));
  }
}

}  // namespace
}  // namespace weft
