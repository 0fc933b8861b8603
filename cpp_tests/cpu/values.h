// Runs single steps, with no program around them.
#ifndef WEFT_CPP_TESTS_CPU_VALUES_H_
#define WEFT_CPP_TESTS_CPU_VALUES_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "weft/kernels/tensor/step.h"

namespace weft::tensor::testing {

struct Value {
  TensorType type;
  std::string bytes;
};

struct StepOptions {
  bool has_constants = false;  // Whether the back end is told that no operand changes.
  int threads = 1;             // What it is told; the step runs on this thread.
};

// These give the first result. A step that goes past the end of any of its memory crashes.
Value RunReference(const Op& op, const std::vector<Value>& operands);
std::optional<Value> RunStep(std::optional<Step> (*make)(const Problem&), const Op& op,
                             const std::vector<Value>& operands, StepOptions options = {});

// Both convert as `cast` does.
std::vector<double> ToDoubles(const Value& value);
Value FromDoubles(const TensorType& type, const std::vector<double>& numbers);

// For a message: the op with its attributes, and the operands' types.
std::string Describe(const Op& op, const std::vector<Value>& operands);
// As the builder reads them: "{axis: 1}".
std::string AttributeText(const Op& op);

}  // namespace weft::tensor::testing

#endif  // WEFT_CPP_TESTS_CPU_VALUES_H_
