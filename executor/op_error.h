// The wording of errors about one op.
#ifndef WEFT_EXECUTOR_OP_ERROR_H_
#define WEFT_EXECUTOR_OP_ERROR_H_

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "weft/executor/bound_program.h"
#include "weft/status.h"

namespace weft {

// "1 operand", "2 operands".
inline std::string Count(size_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

// The op's name followed by `parts`, at its location.
template <typename... Parts>
[[gnu::cold]] Status OpError(const BoundOp& op, const Parts&... parts) {
  return Status(StatusCode::kInvalidArgument, absl::StrCat("'", op.name(), "' ", parts...))
      .At(op.location());
}

// "operand 1 of 'tfrt.add.i32' must be i32, but is f32", with no location.
[[gnu::cold]] inline Status UnlocatedMismatch(const BoundOp& op, std::string_view what,
                                              const absl::AlphaNum& which, std::string_view wanted,
                                              std::string_view found) {
  const std::string owner = op.name().empty() ? "the region" : absl::StrCat("'", op.name(), "'");
  return {
      StatusCode::kInvalidArgument,
      absl::StrCat(
          what, " ", which, " of ", owner, " must be ", wanted, ", but is ", found,
          wanted == found
              ? ", a different type of the same name: another size, or private to its source file"
              : "")};
}

[[gnu::cold]] inline Status Mismatch(const BoundOp& op, std::string_view what,
                                     const absl::AlphaNum& which, std::string_view wanted,
                                     std::string_view found) {
  return UnlocatedMismatch(op, what, which, wanted, found).At(op.location());
}

}  // namespace weft

#endif  // WEFT_EXECUTOR_OP_ERROR_H_
