// When `weft verify` takes two tensors to agree.
#ifndef WEFT_TOOLS_CLI_TOLERANCE_H_
#define WEFT_TOOLS_CLI_TOLERANCE_H_

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weft/status.h"
#include "weft/tensor.h"

namespace weft::tools {

// An element agrees if it is within absolute + relative * |expected|. NaN agrees only with NaN, and
// an infinity only with itself.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

// NUMBER, which is for every type of float, or TYPE=NUMBER.
struct ToleranceSetting {
  static Result<ToleranceSetting> Parse(std::string_view text);

  std::optional<DType> dtype;
  double value = 0;
};

class Tolerances {
 public:
  // The defaults, with these changes. A later one overrides an earlier one.
  Tolerances(std::span<const ToleranceSetting> absolute,
             std::span<const ToleranceSetting> relative);

  // How `found` differs from `expected`, which the reference back end gave: its first element that
  // does, with both values. Nothing if they agree.
  std::optional<std::string> FindDifference(const Tensor& found, const Tensor& expected) const;

 private:
  void Set(double Tolerance::* member, std::span<const ToleranceSetting> settings);

  std::array<Tolerance, WEFT_DTYPE_STRING + 1> by_dtype_;
};

}  // namespace weft::tools

#endif  // WEFT_TOOLS_CLI_TOLERANCE_H_
