// How the importer fails. Every stage throws StatusError, and import.cc catches it.
#ifndef WEFT_COMPILER_ONNX_ERRORS_H_
#define WEFT_COMPILER_ONNX_ERRORS_H_

#include <string_view>

#include "absl/strings/str_cat.h"
#include "weft/status.h"

namespace weft::onnx {

template <typename... Parts>
[[noreturn]] void Fail(StatusCode code, const Parts&... parts) {
  throw StatusError({code, absl::StrCat(parts...)});
}

// The model is wrong. Inside a branch this is put off until the branch runs, unlike the others.
template <typename... Parts>
[[noreturn]] void Invalid(const Parts&... parts) {
  Fail(StatusCode::kInvalidArgument, parts...);
}

template <typename... Parts>
[[noreturn]] void Unsupported(const Parts&... parts) {
  Fail(StatusCode::kUnimplemented, parts...);
}

template <typename... Parts>
[[noreturn]] void PastLimit(const Parts&... parts) {
  Fail(StatusCode::kResourceExhausted, parts...);
}

// Gives what `work` does, and puts `subject` before the message of any failure.
template <typename Work>
decltype(auto) About(std::string_view subject, const Work& work) {
  try {
    return work();
  } catch (const StatusError& error) {
    Fail(error.status().code(), subject, ": ", error.status().message());
  }
}

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_ERRORS_H_
