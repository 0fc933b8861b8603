#include "weft/executor/control_binder.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "weft/attributes.h"
#include "weft/executor/attribute_binder.h"
#include "weft/executor/op_error.h"
#include "weft/types.h"

namespace weft {

struct ControlOp {
  std::string_view name;
  OpKind kind;
  const WeftType* selector;  // The type of an operand that comes before the callee's arguments.
  size_t callees;            // 0 for one or more.
};

namespace {

constexpr std::string_view kIfName = "tfrt.if";
constexpr std::array<ControlOp, 7> kControlOps = {{
    {"tfrt.call", OpKind::kCall, nullptr, 1},
    {"tfrt.once", OpKind::kOnce, nullptr, 1},
    {kIfName, OpKind::kIf, TypeOf<bool>(), 2},
    {"tfrt.cond", OpKind::kIf, TypeOf<bool>(), 2},
    {"tfrt.case", OpKind::kCase, TypeOf<int32_t>(), 0},
    {"tfrt.while", OpKind::kWhile, TypeOf<bool>(), 1},
    {"tfrt.repeat.i32", OpKind::kRepeat, TypeOf<int32_t>(), 1},
}};

// The functions that the op names, then its regions. Its attributes may also refine its kind.
Result<std::vector<FunctionId>> FindCallees(const ControlOp& control, BoundOp& op) {
  const ProgramDef& program = op.function->program.def;
  const FunctionDef& function = op.function->def;
  std::vector<FunctionId> callees;
  for (const NamedAttribute attribute : op.def->attributes.In(function.attributes)) {
    const std::string& name = program.strings[attribute.name];
    const AttributeDef& value = program.attributes[attribute.value];
    const auto mismatch = [&](const char* wanted, const AttributeDef& found) {
      return Mismatch(op, "attribute", absl::StrCat("'", name, "'"), wanted,
                      AnyAttribute::Describe(found.kind, found.dtype));
    };
    if (name == "tfrt.nonstrict" && op.kind == OpKind::kCall) op.kind = OpKind::kNonStrictCall;
    if (IsRemark(name)) continue;
    if (name == "parallel_iterations" && control.kind == OpKind::kWhile) {
      if (value.kind != WEFT_ATTRIBUTE_SCALAR || value.dtype != WEFT_DTYPE_I64)
        return mismatch("i64", value);
      if (static_cast<int64_t>(value.bits) > 1) op.kind = OpKind::kOverlappingWhile;
      continue;
    }
    // An op with regions may carry any attributes.
    if (op.def->regions.size != 0) continue;
    const bool is_list = control.callees == 0 && value.kind == WEFT_ATTRIBUTE_ARRAY;
    for (const AttributeId id :
         is_list ? std::span(value.elements) : std::span(&attribute.value, 1)) {
      const AttributeDef& symbol = program.attributes[id];
      if (symbol.kind != WEFT_ATTRIBUTE_FUNCTION) return mismatch("a function", symbol);
      callees.push_back(symbol.bits);
    }
  }
  if (op.kind == OpKind::kOnce && op.def->regions.size != 0) return OpError(op, "takes no region");
  std::ranges::copy(op.def->regions.In(function.regions), std::back_inserter(callees));
  if (control.callees == 0 ? !callees.empty() : callees.size() == control.callees) return callees;
  return OpError(
      op, "takes ",
      control.callees == 0 ? "one or more functions" : Count(control.callees, "function"),
      " to call, but has ", callees.size());
}

// Compares lists of types by what they are in a frame, so that any two labels agree.
class TypeChecker {
 public:
  explicit TypeChecker(const BoundOp& op) : op_(op), program_(op.function->program) {}

  // `found` are the op's types from position `first` on; `wanted` are those of `owner`.
  Status Check(const char* noun, size_t first, std::span<const StringId> found,
               const std::string& owner, const char* owners_noun,
               std::span<const StringId> wanted) const {
    if (found.size() != wanted.size()) {
      return OpError(op_, "has ", Count(found.size(), noun), " for ", owner, ", which has ",
                     Count(wanted.size(), owners_noun));
    }
    for (size_t i = 0; i < found.size(); ++i) {
      if (program_.declared_types[found[i]] == program_.declared_types[wanted[i]]) continue;
      return Mismatch(op_, noun, first + i, absl::StrCat(Spelling(wanted[i]), ", as in ", owner),
                      Spelling(found[i]));
    }
    return {};
  }

  const std::string& Spelling(StringId type) const { return program_.def.strings[type]; }

 private:
  const BoundOp& op_;
  const BoundProgram& program_;
};

Status CheckTypes(const ControlOp& control, const BoundOp& op) {
  const TypeChecker checker(op);
  const FunctionDef& function = op.function->def;
  std::vector<StringId> operands;
  for (const ValueId value : op.operands()) operands.push_back(function.value_types[value]);
  const size_t first = control.selector != nullptr ? 1 : 0;
  if (first != 0 &&
      (operands.empty() || op.function->DeclaredType(op.operands()[0]) != control.selector)) {
    return Mismatch(op, "operand", 0, control.selector->name,
                    operands.empty() ? "missing" : checker.Spelling(operands[0]));
  }
  const std::span results = op.def->results.In(function.value_types);

  for (const WeftFunction* callee : op.callees) {
    const std::string owner =
        callee->name().empty() ? "its region" : absl::StrCat("@", callee->name());
    const std::span parameters = std::span(callee->def.value_types).first(callee->argument_count());
    std::span returned = callee->def.result_types;
    WEFT_RETURN_IF_ERROR(checker.Check("operand", first, std::span(operands).subspan(first), owner,
                                       "argument", parameters));
    if (control.kind == OpKind::kWhile) {
      if (returned.empty() || callee->DeclaredResultType(returned.size() - 1) != TypeOf<bool>()) {
        return OpError(op, "needs ", owner, " to return an i1 last");
      }
      returned = returned.first(returned.size() - 1);
    }
    WEFT_RETURN_IF_ERROR(checker.Check("result", 0, results, owner, "result", returned));
    if (control.kind == OpKind::kWhile || control.kind == OpKind::kRepeat) {
      WEFT_RETURN_IF_ERROR(checker.Check("result", 0, results, owner, "argument", parameters));
    }
  }
  return {};
}

}  // namespace

const ControlOp* FindControlOp(std::string_view name) {
  const auto* found = std::ranges::find(kControlOps, name, &ControlOp::name);
  return found != kControlOps.end() ? found : nullptr;
}

std::vector<std::string_view> ControlOpNames() {
  std::vector<std::string_view> names(kControlOps.size());
  std::ranges::transform(kControlOps, names.begin(), &ControlOp::name);
  return names;
}

void AddMissingElseRegions(ProgramDef& program) {
  std::vector<FunctionDef> added;
  for (FunctionDef& function : program.functions) {
    for (OpDef& op : function.ops) {
      if (op.regions.size != 1 || program.strings[op.name] != kIfName) continue;
      const FunctionId then = function.regions[op.regions.begin];
      const FunctionDef& model = program.functions[then];
      op.regions = {static_cast<uint32_t>(function.regions.size()), 2};
      function.regions.push_back(then);
      function.regions.push_back(program.functions.size() + added.size());
      added.push_back({.kind = FunctionKind::kRegion,
                       .location = op.location,
                       .argument_count = model.argument_count,
                       .value_types = {model.value_types.begin(),
                                       model.value_types.begin() + model.argument_count}});
    }
  }
  std::ranges::move(added, std::back_inserter(program.functions));
}

Status BindControlOp(const ControlOp& control, BoundOp& op, BoundProgram& program) {
  op.kind = control.kind;
  WEFT_ASSIGN_OR_RETURN(std::vector<FunctionId> ids, FindCallees(control, op));
  // The text has the branch for true first, and true is 1.
  if (control.kind == OpKind::kIf) std::ranges::reverse(ids);
  const auto callees = program.NewArray<const WeftFunction*>(ids.size());
  std::ranges::transform(ids, callees.begin(),
                         [&](FunctionId id) { return &program.functions[id]; });
  op.callees = callees;
  return CheckTypes(control, op);
}

}  // namespace weft
