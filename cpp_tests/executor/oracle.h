// What a program of the kernels in model_kernels.h must do, worked out the slow and obvious way.
#ifndef WEFT_CPP_TESTS_EXECUTOR_ORACLE_H_
#define WEFT_CPP_TESTS_EXECUTOR_ORACLE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "weft/cpp_tests/executor/model_kernels.h"
#include "weft/executor/program_def.h"

namespace weft::test {

// Every type of the model holds one number.
struct Outcome {
  enum State : uint8_t { kValue, kError, kPending };
  bool operator==(const Outcome&) const = default;

  State state = kValue;
  int32_t number = 0;  // For an error, the line of the op that failed.
};

void PrintTo(const Outcome& outcome, std::ostream* out);
// Of values of i32.
std::vector<Outcome> OutcomesOf(const std::vector<AsyncValue>& values);

struct Prediction {
  std::vector<Outcome> results;
  Observations observations;
};

// What a strict kernel that is not the model's gives for these operands; nothing for the model's.
using OtherKernels = std::function<std::optional<std::vector<Outcome>>(
    const ProgramDef& program, const OpDef& op, const std::vector<int32_t>& operands,
    Observations& observations)>;

// With `holding`, the values that IsHeld() picks never arrive.
Prediction Predict(const ProgramDef& program, FunctionId function, int32_t argument, bool holding,
                   const OtherKernels& others = nullptr);

}  // namespace weft::test

#endif  // WEFT_CPP_TESTS_EXECUTOR_ORACLE_H_
