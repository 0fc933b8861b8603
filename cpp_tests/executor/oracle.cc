#include "weft/cpp_tests/executor/oracle.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace weft::test {
namespace {

using Outcomes = std::vector<Outcome>;

constexpr Outcome kPending = {Outcome::kPending};

Outcome Value(int32_t number) { return {Outcome::kValue, number}; }
bool AnyPending(const Outcomes& values) { return std::ranges::count(values, kPending) != 0; }
Outcomes Tail(const Outcomes& values) { return {values.begin() + 1, values.end()}; }

// What a strict op gives in place of running, if it cannot run.
std::optional<Outcome> Obstacle(const Outcomes& operands) {
  if (AnyPending(operands)) return kPending;
  std::optional<Outcome> last_error;
  for (const Outcome& operand : operands) {
    if (operand.state == Outcome::kError) last_error = operand;
  }
  return last_error;
}

class Oracle {
 public:
  Oracle(const ProgramDef& program, bool holding, const OtherKernels& others)
      : program_(program), holding_(holding), others_(others) {}

  Outcomes Call(FunctionId id, Outcomes values) {
    const FunctionDef& function = program_.functions[id];
    for (const OpDef& op : function.ops) {
      Outcomes operands;
      for (const ValueId operand : op.operands.In(function.operands))
        operands.push_back(values[operand]);
      const Outcomes results = Run(function, op, operands);
      if (function.kind == FunctionKind::kSync && Obstacle(results))
        return Outcomes(function.returned.size(), *Obstacle(results));
      values.insert(values.end(), results.begin(), results.end());
    }
    Outcomes returned;
    for (const ValueId value : function.returned) returned.push_back(values[value]);
    return returned;
  }

  Observations observations;

 private:
  Outcomes Run(const FunctionDef& function, const OpDef& op, const Outcomes& operands) {
    const std::string& name = program_.strings[op.name];
    const std::span attributes = op.attributes.In(function.attributes);
    const std::span regions = op.regions.In(function.regions);
    const auto attribute = [&](size_t index) -> const AttributeDef& {
      return program_.attributes[attributes[index].value];
    };
    if (name == "test.first") return {operands[0]};
    if (name == "tfrt.call" && attributes.size() == 2) return Call(attribute(0).bits, operands);
    if (const std::optional<Outcome> obstacle = Obstacle(operands))
      return Outcomes(op.results.size, *obstacle);

    if (others_) {
      std::vector<int32_t> numbers;
      for (const Outcome& operand : operands) numbers.push_back(operand.number);
      if (auto results = others_(program_, op, numbers, observations)) return *results;
    }
    if (name == "test.constant") return {Value(static_cast<int32_t>(attribute(0).bits))};
    if (name == "test.forward") return operands;
    if (name == "tfrt.call" || name == "test.invoke") return Call(attribute(0).bits, operands);
    if (name == "tfrt.once") return Once(attribute(0).bits);
    if (name == "tfrt.if") return Call(regions[operands[0].number != 0 ? 0 : 1], Tail(operands));
    if (name == "tfrt.while") return While(attribute(0).bits, operands[0], Tail(operands));
    if (name == "tfrt.case") {
      const std::vector<AttributeId>& branches = attribute(0).elements;
      const bool in_range = operands[0].number >= 0 && operands[0].number < std::ssize(branches);
      return Call(
          program_.attributes[in_range ? branches[operands[0].number] : branches.back()].bits,
          Tail(operands));
    }
    if (name == "tfrt.repeat.i32") {
      Outcomes carried = Tail(operands);
      for (int32_t pass = 0; pass < operands[0].number; ++pass) carried = Call(regions[0], carried);
      return carried;
    }
    return RunKernel(name, op.location.line, operands[0].number, operands.back().number);
  }

  Outcomes Once(FunctionId function) {
    if (!once_.contains(function)) once_[function] = Call(function, {});
    return once_[function];
  }

  Outcomes While(FunctionId body, Outcome condition, Outcomes carried) {
    while (condition == Value(1)) {
      carried = Call(body, carried);
      condition = carried.back();
      carried.pop_back();
    }
    if (condition.state == Outcome::kValue) return carried;
    return Outcomes(carried.size(), AnyPending(carried) ? kPending : condition);
  }

  Outcomes RunKernel(const std::string& name, uint32_t line, int32_t x, int32_t y) {
    if (name == "test.is_positive") return {Value(x > 0 ? 1 : 0)};
    if (name == "test.decrement") return {Value(Decrement(x))};
    if (name == "test.small") return {Value(Small(x))};
    if (name == "test.wrap" || name == "test.unwrap" || name == "test.read_later")
      return {Value(x)};

    observations.runs.insert({line, x});
    if (name == "test.mix") return {Value(Mix(x, y))};
    if (name == "test.slow") return {Value(x)};
    if (name == "test.later" && holding_ && IsHeld(x)) return {kPending};
    Outcome checked = Value(x);
    if (IsUnlucky(x)) {
      checked = {Outcome::kError, static_cast<int32_t>(line)};
      observations.diagnostics.insert(line);
    }
    return name == "test.split" ? Outcomes{checked, Value(x)} : Outcomes{checked};
  }

  const ProgramDef& program_;
  const bool holding_;
  const OtherKernels& others_;
  std::map<FunctionId, Outcomes> once_;
};

}  // namespace

void PrintTo(const Outcome& outcome, std::ostream* out) {
  *out << std::array{"value ", "error at line ", "pending "}[outcome.state] << outcome.number;
}

std::vector<Outcome> OutcomesOf(const std::vector<AsyncValue>& values) {
  std::vector<Outcome> outcomes;
  for (const AsyncValue& value : values) {
    if (!value.IsReady()) {
      outcomes.push_back({Outcome::kPending});
    } else if (value.status().ok()) {
      outcomes.push_back({Outcome::kValue, value.Get<int32_t>()});
    } else {
      outcomes.push_back(
          {Outcome::kError, static_cast<int32_t>(value.status().location().value().line)});
    }
  }
  return outcomes;
}

Prediction Predict(const ProgramDef& program, FunctionId function, int32_t argument, bool holding,
                   const OtherKernels& others) {
  Oracle oracle(program, holding, others);
  Outcomes results = oracle.Call(function, {Value(argument)});
  return {std::move(results), std::move(oracle.observations)};
}

}  // namespace weft::test
