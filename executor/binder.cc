#include "weft/executor/binder.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "weft/executor/attribute_binder.h"
#include "weft/executor/call_graph.h"
#include "weft/executor/control_binder.h"
#include "weft/executor/op_error.h"
#include "weft/host_context/kernel_table.h"
#include "weft/host_context/nearest_name.h"
#include "weft/types.h"

namespace weft {
namespace {

// Beyond these, a list of errors helps nobody, and finding the nearest names takes long.
constexpr size_t kMaxErrors = 100;
constexpr size_t kMaxUnknownKernels = 1000;

const WeftType* TypeNamed(std::string_view name) {
  static constexpr auto kTypes = []<typename... Ts>(std::tuple<Ts...>*) {
    return std::array{TypeOf<Chain>(), TypeOf<Ts>()...};
  }(static_cast<DTypeList*>(nullptr));
  const auto* found = std::ranges::find(kTypes, name, &WeftType::name);
  return found != kTypes.end() ? *found : nullptr;
}

// Gives a native function one op: the kernel that has its name.
void DefineNative(FunctionDef& function) {
  const uint32_t arguments = function.argument_count;
  const auto results = static_cast<uint32_t>(function.result_types.size());
  function.operands.resize(arguments);
  std::iota(function.operands.begin(), function.operands.end(), 0);
  function.returned.resize(results);
  std::iota(function.returned.begin(), function.returned.end(), arguments);
  function.value_types.insert(function.value_types.end(), function.result_types.begin(),
                              function.result_types.end());
  function.ops.push_back({function.name, function.location, {0, arguments}, {arguments, results}});
}

Status CheckCount(const BoundOp& op, const char* verb, const char* noun, ValueSpecs specs,
                  size_t found) {
  if (found == specs.fixed_count() || (specs.variadic() && found > specs.fixed_count())) return {};
  return OpError(op, verb, specs.variadic() ? " at least " : " ", Count(specs.fixed_count(), noun),
                 ", but has ", found);
}

Status CheckOperands(const BoundOp& op) {
  const WeftFunction& function = *op.function;
  const ValueSpecs specs = ValueSpecs::Operands(*op.kernel);
  const std::span<const ValueId> operands = op.operands();
  const bool surplus_is_allowed =
      (op.kernel->traits & WEFT_TRAIT_ANY_OPERANDS) != 0 ||
      std::ranges::all_of(
          operands.subspan(std::min(operands.size(), specs.fixed_count())),
          [&](ValueId value) { return function.DeclaredType(value) == TypeOf<Chain>(); });
  if (operands.size() < specs.fixed_count() || !surplus_is_allowed) {
    WEFT_RETURN_IF_ERROR(CheckCount(op, "takes", "operand", specs, operands.size()));
  }
  for (size_t i = 0; i < operands.size() && specs.At(i) != nullptr; ++i) {
    const WeftType* wanted = specs.At(i)->type;
    const WeftType* found = function.known_types[operands[i]];
    if (wanted != nullptr && found != nullptr && !SameType(wanted, found)) {
      return Mismatch(op, "operand", i, wanted->name, found->name);
    }
  }
  return {};
}

Status BindResults(const BoundOp& op, WeftFunction& function) {
  const ValueSpecs specs = ValueSpecs::Results(*op.kernel);
  const Range results = op.def->results;
  WEFT_RETURN_IF_ERROR(CheckCount(op, "gives", "result", specs, results.size));
  for (uint32_t i = 0; i < results.size; ++i) {
    const WeftType* given = specs.At(i)->type;
    const WeftType*& known = function.known_types[results.begin + i];
    if (given != nullptr && known != nullptr && !SameType(given, known)) {
      return Mismatch(op, "result", i, given->name, known->name);
    }
    if (given != nullptr) known = given;
  }
  return {};
}

// What calls from outside check.
void DescribeBoundary(WeftFunction& function) {
  const auto is_handle = [&](ValueId value) { return !IsUnboxed(function.DeclaredType(value)); };
  function.has_only_handles = std::ranges::all_of(function.def.returned, is_handle);
  for (ValueId i = 0; i < function.argument_count(); ++i) {
    function.has_only_handles = function.has_only_handles && is_handle(i);
    const std::string& type = function.program.def.strings[function.def.value_types[i]];
    if (auto tensor = TensorArgument::Parse(i, type))
      function.tensor_arguments.push_back(*std::move(tensor));
  }
}

class Binder {
 public:
  explicit Binder(BoundProgram& program) : program_(program) {}

  Status Run() {
    ProgramDef& def = program_.def;
    for (FunctionDef& function : def.functions) {
      if (function.kind == FunctionKind::kNative) DefineNative(function);
    }
    AddMissingElseRegions(def);
    for (const std::string& name : def.strings) program_.declared_types.push_back(TypeNamed(name));
    for (const FunctionDef& function : def.functions)
      program_.functions.emplace_back(program_, function);
    names_.resize(def.strings.size());

    AttributeBinder attributes(program_);
    for (WeftFunction& function : program_.functions) BindFunction(function, attributes);
    if (errors_.empty()) return AnalyzeCalls(program_);

    std::ranges::stable_sort(errors_, {}, [](const Status& error) {
      const Location place = error.location().value_or(Location());
      return std::tuple(place.line, place.column);
    });
    Status all;
    for (size_t i = errors_.size(); i-- > 0;) all = errors_[i].FollowedBy(all);
    return all;
  }

 private:
  // What an op's name stands for. Neither member is set if it is unknown.
  struct Meaning {
    bool looked_up = false;
    const ControlOp* control = nullptr;
    const WeftKernel* kernel = nullptr;
  };

  void BindFunction(WeftFunction& function, AttributeBinder& attributes) {
    if (function.def.name != kNoId) program_.functions_by_name[function.name()] = &function;
    function.boundary.id = program_.op_count++;
    function.known_types.resize(function.def.value_types.size());
    for (ValueId value = 0; value < function.known_types.size(); ++value) {
      function.known_types[value] = function.DeclaredType(value);
    }
    if (function.def.name != kNoId) DescribeBoundary(function);
    function.ops.reserve(function.def.ops.size());
    for (const OpDef& def : function.def.ops) {
      function.ops.push_back({.def = &def, .function = &function, .id = program_.op_count++});
      const Status status = BindOp(function.ops.back(), function, attributes);
      if (!status.ok() && errors_.size() - unknown_kernels_ < kMaxErrors) errors_.push_back(status);
    }
  }

  Status BindOp(BoundOp& op, WeftFunction& function, AttributeBinder& attributes) {
    const Meaning& meaning = LookUp(op);
    if (meaning.control != nullptr) return BindControlOp(*meaning.control, op, program_);
    op.kernel = meaning.kernel;
    if (op.kernel == nullptr) return {};
    WEFT_RETURN_IF_ERROR(CheckOperands(op));
    WEFT_RETURN_IF_ERROR(BindResults(op, function));
    return attributes.Bind(op);
  }

  // Reports an unknown name at its first use.
  const Meaning& LookUp(const BoundOp& op) {
    Meaning& meaning = names_[op.def->name];
    if (std::exchange(meaning.looked_up, true)) return meaning;
    meaning.control = FindControlOp(op.name());
    meaning.kernel = program_.host->kernels().Find(op.name());
    if (meaning.control != nullptr || meaning.kernel != nullptr ||
        unknown_kernels_ == kMaxUnknownKernels) {
      return meaning;
    }
    if (unknown_kernels_++ == 0) {
      known_names_ = ControlOpNames();
      for (const WeftKernel* kernel : program_.host->kernels().List())
        known_names_.emplace_back(kernel->name);
    }
    const bool native = op.function->def.kind == FunctionKind::kNative;
    const std::string message = absl::StrCat(
        native ? "unable to find native function in global registry: '" : "unknown kernel name '",
        op.name(), "'", SuggestNearest(op.name(), known_names_));
    errors_.push_back(Status(StatusCode::kNotFound, message).At(op.location()));
    return meaning;
  }

  BoundProgram& program_;
  std::vector<Meaning> names_;  // By StringId.
  std::vector<std::string_view> known_names_;
  std::vector<Status> errors_;
  size_t unknown_kernels_ = 0;
};

}  // namespace

Result<std::shared_ptr<const BoundProgram>> Bind(std::shared_ptr<Host> host, ProgramDef def) {
  auto program = std::make_shared<BoundProgram>();
  program->host = std::move(host);
  program->def = std::move(def);
  WEFT_RETURN_IF_ERROR(Binder(*program).Run());
  return program;
}

}  // namespace weft
