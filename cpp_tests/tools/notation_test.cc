#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <chrono>
#include <cmath>
#include <random>
#include <string>

#include "weft/float16.h"
#include "weft/tensor.h"
#include "weft/tools/cli/result_text.h"
#include "weft/tools/cli/scalar_text.h"
#include "weft/tools/common/duration.h"

namespace weft::tools {
namespace {

using ::testing::StartsWith;

// What `text` prints as once it has been read, or why it was refused.
template <typename T>
std::string Reprint(std::string_view text) {
  const Result<AsyncValue> value = ParseScalar(kDTypeOf<T>, text);
  return value.ok() ? FormatScalar(kDTypeOf<T>, *value) : value.status().ToString();
}

template <typename T>
T PrintAndParse(T value) {
  return ParseScalar(kDTypeOf<T>, FormatScalar(kDTypeOf<T>, &value))->template Get<T>();
}

TEST(ScalarTextTest, IntegersReachTheirLimitsAndNoFurther) {
  EXPECT_EQ(Reprint<int8_t>("-128"), "-128");
  EXPECT_EQ(Reprint<int8_t>("128"), "expected an integer from -128 to 127, found '128'");
  EXPECT_EQ(Reprint<int64_t>("-9223372036854775808"), "-9223372036854775808");
  EXPECT_EQ(Reprint<uint64_t>("18446744073709551615"), "18446744073709551615");
  EXPECT_THAT(Reprint<uint64_t>("18446744073709551616"), StartsWith("expected"));
  EXPECT_THAT(Reprint<uint32_t>("-1"), StartsWith("expected"));
}

TEST(ScalarTextTest, IntegersMayHaveASignSpacesOrHexDigitsButAreNeverOctal) {
  EXPECT_EQ(Reprint<int32_t>(" +7\r\n"), "7");
  EXPECT_EQ(Reprint<int32_t>("-0x1F"), "-31");
  EXPECT_EQ(Reprint<int32_t>("010"), "10");
  for (const char* text : {"", "-", "--1", "0x", "1.0", "1e3", "1,000", "7 7"}) {
    EXPECT_THAT(Reprint<int32_t>(text), StartsWith("expected")) << text;
  }
}

TEST(ScalarTextTest, FloatsOutsideTheirTypesRangeAreRefused) {
  EXPECT_EQ(Reprint<float>("1e39"), "expected a number in the range of f32, found '1e39'");
  EXPECT_THAT(Reprint<Half>("65520"), StartsWith("expected"));
  EXPECT_THAT(Reprint<Half>("1e-9"), StartsWith("expected"));
  EXPECT_EQ(Reprint<Half>("-INF"), "-inf");
  EXPECT_EQ(Reprint<double>("NaN"), "nan");
}

TEST(ScalarTextTest, FloatsPrintTheFewestDigits) {
  EXPECT_EQ(Reprint<float>("0.1"), "0.1");
  EXPECT_EQ(Reprint<Half>("0.1"), "0.1");
  EXPECT_EQ(Reprint<BFloat16>("3.14159"), "3.14");
  EXPECT_EQ(Reprint<double>("-0.0"), "-0");
}

TEST(ScalarTextTest, PrintedFloatsParseBackToTheSameBits) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const uint64_t bits = random();
    if (const auto wide = std::bit_cast<double>(bits); !std::isnan(wide)) {
      ASSERT_EQ(std::bit_cast<uint64_t>(PrintAndParse(wide)), bits);
    }
    if (const Half half{static_cast<uint16_t>(bits)}; !std::isnan(ToDouble(half))) {
      ASSERT_EQ(PrintAndParse(half).bits, half.bits);
    }
    if (const BFloat16 brain{static_cast<uint16_t>(bits)}; !std::isnan(ToDouble(brain))) {
      ASSERT_EQ(PrintAndParse(brain).bits, brain.bits);
    }
  }
}

TEST(ScalarTextTest, ComplexNumbersMayLeaveOutEitherPart) {
  using Complex = std::complex<double>;
  EXPECT_EQ(Reprint<Complex>("1e-3-2e+2i"), "0.001-200i");
  EXPECT_EQ(Reprint<Complex>("-2i"), "0-2i");
  EXPECT_EQ(Reprint<Complex>("5"), "5+0i");
  EXPECT_THAT(Reprint<Complex>("1+i"), StartsWith("expected"));
}

TEST(ScalarTextTest, BooleansIgnoreCaseAndStringsAreKeptExactly) {
  EXPECT_EQ(Reprint<bool>("TRUE"), "true");
  EXPECT_EQ(Reprint<bool>("0"), "false");
  EXPECT_EQ(Reprint<bool>("2"), "expected true or false, found '2'");
  EXPECT_EQ(Reprint<std::string>(" a\tb "), " a\tb ");
}

TEST(ResultTextTest, TensorsAreNestedLists) {
  const auto text = [](const Tensor& tensor) {
    return FormatResult(MakeValue<Tensor>(tensor), "");
  };
  EXPECT_EQ(text(Tensor::Of<int32_t>({2, 1, 2}, {1, 2, 3, 4})), "[[[1, 2]], [[3, 4]]]");
  EXPECT_EQ(text(Tensor::Of<float>({}, {2.5})), "2.5");
  EXPECT_EQ(text(Tensor::Of<float>({3, 0}, {})), "[]");
  EXPECT_EQ(text(Tensor::Of<std::string>({2}, {"é\n", "\""})), R"(["é\n", "\""])");
}

TEST(DurationTest, TakesAUnitOrElseSeconds) {
  using std::chrono::milliseconds;
  EXPECT_EQ(*ParseDuration("250ms"), milliseconds(250));
  EXPECT_EQ(*ParseDuration("1.5"), milliseconds(1500));
  EXPECT_EQ(*ParseDuration("2 M"), milliseconds(120'000));
  EXPECT_EQ(FormatDuration(milliseconds(1500)), "1.5 s");
  for (const char* text : {"", "s", "0", "-1s", "nan", "inf", "2x", "9000h"}) {
    EXPECT_FALSE(ParseDuration(text).ok()) << text;
  }
}

}  // namespace
}  // namespace weft::tools
