// Runs one op through its shape rule and its reference kernel, with no runtime.
#ifndef WEFT_CPP_TESTS_TENSOR_OPS_EVALUATE_H_
#define WEFT_CPP_TESTS_TENSOR_OPS_EVALUATE_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/tensor.h"
#include "weft/tensor/ops/op.h"

namespace weft::tensor {

// The bytes of each result. They and the scratch memory start as `filler`. Throws StatusError if
// the op fails, and std::logic_error if it writes just outside them.
std::vector<std::string> Evaluate(const Op& op, std::span<const TensorType> types,
                                  std::span<const std::string> operands, char filler);

struct Question {
  Op op;
  std::vector<TensorType> types;
  std::vector<std::string> operands;
  bool has_values = true;
};
// From the notation of EvaluateText.
Question ParseQuestion(std::string_view text);

// Takes "pad pads=1,0 : i8[2] 5 6; i8[] 7" to "i8[3] 7 5 6", or to "error: " and a message. If an
// operand lacks its values, only the shape rule runs, and the results lack theirs.
std::string EvaluateText(std::string_view text);

}  // namespace weft::tensor

#endif  // WEFT_CPP_TESTS_TENSOR_OPS_EVALUATE_H_
