// GoogleTest matchers for what KernelRunner gives. The includer supplies GoogleMock.
//
//   EXPECT_THAT(runner.TryRunAndGetResult<int32_t>(), IsOkAndHolds(3));
//   EXPECT_THAT(runner.TryRun(1), StatusIs(StatusCode::kInternal, HasSubstr("by zero")));
#ifndef WEFT_KERNEL_RUNNER_MATCHERS_H_
#define WEFT_KERNEL_RUNNER_MATCHERS_H_

#include <gmock/gmock.h>

#include <ostream>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/kernel_runner.h"  // IWYU pragma: export

namespace weft {

inline void PrintTo(StatusCode code, std::ostream* out) { *out << StatusCodeName(code); }

inline void PrintTo(const Status& status, std::ostream* out) {
  if (!status.ok()) *out << StatusCodeName(status.code()) << ": ";
  *out << status;
}

template <typename T>
void PrintTo(const Result<T>& result, std::ostream* out) {
  *out << (result.ok() ? ::testing::PrintToString(*result)
                       : ::testing::PrintToString(result.status()));
}

namespace internal {

inline Status StatusOfOutcome(const Status& status) { return status; }
Status StatusOfOutcome(const auto& outcome) { return outcome.status(); }

template <typename T>
class TensorMatcher {
 public:
  using is_gtest_matcher = void;

  TensorMatcher(const Shape& shape, ::testing::Matcher<const std::vector<T>&> elements)
      : shape_(shape), elements_(std::move(elements)) {}

  bool MatchAndExplain(const Tensor& tensor, ::testing::MatchResultListener* listener) const {
    if (tensor.dtype() != kDTypeOf<T> || tensor.shape() != shape_) return false;
    const std::span<T> elements = tensor.Elements<T>();
    return elements_.MatchAndExplain({elements.begin(), elements.end()}, listener);
  }
  void DescribeTo(std::ostream* out) const {
    *out << "is a tensor of " << TypeName<T>() << " with shape " << shape_ << " that ";
    elements_.DescribeTo(out);
  }
  void DescribeNegationTo(std::ostream* out) const {
    *out << "is anything but what ";
    DescribeTo(out);
  }

 private:
  Shape shape_;
  ::testing::Matcher<const std::vector<T>&> elements_;
};

}  // namespace internal

// IsOk and StatusIs match a Status, a Result<T> or an AsyncValue.
MATCHER(IsOk, negation ? "is an error" : "is OK") { return internal::StatusOfOutcome(arg).ok(); }

// `code` and `message` are values or matchers.
MATCHER_P2(StatusIs, code, message,
           std::string(negation ? "is not" : "is") + " a status whose code " +
               ::testing::DescribeMatcher<StatusCode>(code) + " and whose message " +
               ::testing::DescribeMatcher<std::string>(message)) {
  const Status status = internal::StatusOfOutcome(arg);
  return ::testing::Value(status.code(), code) &&
         ::testing::Value(std::string(status.message()), message);
}

// Matches a Result<T>.
MATCHER_P(IsOkAndHolds, value,
          std::string(negation ? "is an error, or holds a value that " : "holds a value that ") +
              ::testing::DescribeMatcher<const typename std::decay_t<arg_type>::value_type&>(
                  value, negation)) {
  return arg.ok() && ::testing::ExplainMatchResult(value, *arg, result_listener);
}

// Matches a Tensor by its elements in row-major order: TensorIs<float>({2}, ElementsAre(1, 2)).
template <typename T>
::testing::Matcher<const Tensor&> TensorIs(const Shape& shape,
                                           ::testing::Matcher<const std::vector<T>&> elements) {
  return internal::TensorMatcher<T>(shape, std::move(elements));
}

}  // namespace weft

// Skips the running test, and says why, unless there is a GPU that weft can use.
#define WEFT_SKIP_WITHOUT_GPU()                                                   \
  do {                                                                            \
    if (const auto weft_devices = ::weft::gpu::ListDevices(); !weft_devices.ok()) \
      GTEST_SKIP() << weft_devices.status().message();                            \
  } while (false)

#endif  // WEFT_KERNEL_RUNNER_MATCHERS_H_
