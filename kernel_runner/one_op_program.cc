#include "weft/kernel_runner/one_op_program.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "weft/executor/format/writer.h"
#include "weft/executor/program_def.h"
#include "weft/host_context/nearest_name.h"

namespace weft {
namespace {

using internal::RunnerAttribute;
using Specs = std::span<const WeftValueSpec* const>;

// No kernel is likely to have this name, which a function attribute's own function takes.
constexpr std::string_view kEntryName = "KernelRunner.entry";
// Keeps a count such as -1 from exhausting memory.
constexpr size_t kMaxResults = size_t{1} << 20;

Specs Fixed(Specs specs) {
  const bool variadic = !specs.empty() && (specs.back()->flags & WEFT_VALUE_VARIADIC) != 0;
  return specs.first(specs.size() - (variadic ? 1 : 0));
}

// To the binder a user type's name is only a label. It would leave this check to the run, whose
// failure could pass for the kernel's own.
Status CheckArgumentTypes(const WeftKernel& kernel, std::span<const AsyncValue> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const WeftType* wanted = OperandType(kernel, i);
    const WeftType* found = arguments[i].type();
    if (wanted == nullptr || found == nullptr || SameType(wanted, found)) continue;
    return {StatusCode::kInvalidArgument, "argument " + std::to_string(i) + " of '" + kernel.name +
                                              "' must be " + wanted->name + ", but is " +
                                              found->name};
  }
  return {};
}

class Builder {
 public:
  Builder(const HostContext& host, const OneOp& op, size_t result_count)
      : host_(host),
        op_(op),
        result_count_(result_count),
        location_{.file = Intern(op.location.file_name()),
                  .line = op.location.line(),
                  .column = op.location.column()} {}

  // The result refers to the op.
  Result<ProgramDef> Build() && {
    WEFT_ASSIGN_OR_RETURN(const WeftKernel* kernel, FindKernel(host_, op_.kernel, op_.place()));
    WEFT_RETURN_IF_ERROR(CheckArgumentTypes(*kernel, op_.arguments).At(op_.place()));
    FunctionDef entry = {
        .name = Intern(kEntryName), .location = location_, .return_location = location_};
    WEFT_ASSIGN_OR_RETURN(entry.attributes, AddAttributes(*kernel, op_.attributes));

    entry.argument_count = op_.arguments.size();
    for (const AsyncValue& argument : op_.arguments) {
      entry.operands.push_back(entry.value_types.size());
      entry.value_types.push_back(Label(argument.type()));
    }
    entry.result_types = Labels({kernel->results, kernel->result_count}, result_count_);
    entry.result_types.resize(result_count_, Label(nullptr));
    for (const StringId type : entry.result_types) {
      entry.returned.push_back(entry.value_types.size());
      entry.value_types.push_back(type);
    }
    entry.ops.push_back({.name = Intern(op_.kernel),
                         .location = location_,
                         .operands = {0, entry.argument_count},
                         .results = {entry.argument_count, static_cast<uint32_t>(result_count_)},
                         .attributes = {0, static_cast<uint32_t>(entry.attributes.size())}});
    program_.functions.push_back(std::move(entry));
    return std::move(program_);
  }

 private:
  StringId Intern(std::string_view text) {
    const auto [entry, added] = string_ids_.try_emplace(text, program_.strings.size());
    if (added) program_.strings.emplace_back(text);
    return entry->second;
  }

  // Where the label is made up, the runtime checks the value that really comes.
  StringId Label(const WeftType* type) {
    return Intern(type != nullptr ? type->name : "!weft.any");
  }
  // A variadic spec is repeated until there are `count` labels.
  std::vector<StringId> Labels(Specs specs, size_t count) {
    std::vector<StringId> labels;
    for (const WeftValueSpec* spec : Fixed(specs)) labels.push_back(Label(spec->type));
    if (labels.size() < std::min(specs.size(), count))
      labels.resize(count, Label(specs.back()->type));
    return labels;
  }

  // Gives each attribute the name that its parameter declares, or else the empty name.
  Result<std::vector<NamedAttribute>> AddAttributes(const WeftKernel& kernel,
                                                    std::span<const RunnerAttribute> attributes) {
    std::vector<std::string_view> names;
    for (const WeftAttributeSpec* spec : std::span(kernel.attributes, kernel.attribute_count)) {
      if (spec->name != nullptr) names.emplace_back(spec->name);
    }
    auto name = names.begin();
    std::vector<NamedAttribute> named;
    for (const RunnerAttribute& attribute : attributes) {
      const bool takes_name = attribute.kind != WEFT_ATTRIBUTE_FUNCTION && name != names.end();
      WEFT_ASSIGN_OR_RETURN(const AttributeId value, AddAttribute(attribute));
      named.push_back({Intern(takes_name ? *name++ : ""), value});
    }
    std::ranges::stable_sort(named, {}, [this](const NamedAttribute& attribute) {
      return std::string_view(program_.strings[attribute.name]);
    });
    return named;
  }

  Result<AttributeId> AddAttribute(const RunnerAttribute& attribute) {
    AttributeDef def = {.kind = attribute.kind,
                        .dtype = attribute.dtype,
                        .bits = attribute.bits,
                        .shape = attribute.shape};
    if (attribute.kind == WEFT_ATTRIBUTE_FUNCTION) {
      WEFT_ASSIGN_OR_RETURN(def.bits, AddNativeFunction(attribute.bytes));
    } else {
      def.bytes = attribute.bytes;
    }
    for (const RunnerAttribute& element : attribute.elements) {
      WEFT_ASSIGN_OR_RETURN(def.elements.emplace_back(), AddAttribute(element));
    }
    program_.attributes.push_back(std::move(def));
    return program_.attributes.size() - 1;
  }

  Result<FunctionId> AddNativeFunction(std::string_view kernel_name) {
    WEFT_ASSIGN_OR_RETURN(const WeftKernel* kernel, FindKernel(host_, kernel_name, op_.place()));
    std::vector<FunctionDef>& functions = program_.functions;
    const StringId name = Intern(kernel_name);
    const FunctionId id =
        std::ranges::find(functions, name, &FunctionDef::name) - functions.begin();
    if (id < functions.size()) return id;
    std::vector<StringId> arguments =
        Labels({kernel->operands, kernel->operand_count}, op_.arguments.size());
    functions.push_back(
        {.name = name,
         .kind = FunctionKind::kNative,
         .location = location_,
         .argument_count = static_cast<uint32_t>(arguments.size()),
         .value_types = std::move(arguments),
         .result_types = Labels({kernel->results, kernel->result_count}, result_count_)});
    return id;
  }

  const HostContext& host_;
  const OneOp& op_;
  const size_t result_count_;
  ProgramDef program_;
  std::map<std::string_view, StringId> string_ids_;
  const LocationDef location_;
};

}  // namespace

Result<const WeftKernel*> FindKernel(const HostContext& host, std::string_view name,
                                     const Location& place) {
  if (const WeftKernel* kernel = host.FindKernel(name)) return kernel;
  std::vector<std::string_view> names;
  for (const WeftKernel* kernel : host.ListKernels()) names.emplace_back(kernel->name);
  return Status(StatusCode::kNotFound,
                "Kernel not found: " + std::string(name) + SuggestNearest(name, names))
      .At(place);
}

const WeftType* OperandType(const WeftKernel& kernel, size_t index) {
  const Specs specs(kernel.operands, kernel.operand_count);
  if (index < specs.size()) return specs[index]->type;
  return Fixed(specs).size() < specs.size() ? specs.back()->type : nullptr;
}

Result<size_t> DeclaredResultCount(const HostContext& host, const OneOp& op) {
  WEFT_ASSIGN_OR_RETURN(const WeftKernel* found, FindKernel(host, op.kernel, op.place()));
  return Fixed({found->results, found->result_count}).size();
}

Result<Function> LoadOneOp(const HostContext& host, const OneOp& op, size_t result_count) {
  if (result_count > kMaxResults) {
    return Status(StatusCode::kInvalidArgument,
                  "a run may have " + std::to_string(kMaxResults) + " results, but " +
                      std::to_string(result_count) + " were asked for")
        .At(op.place());
  }
  WEFT_ASSIGN_OR_RETURN(const ProgramDef def, Builder(host, op, result_count).Build());
  WEFT_ASSIGN_OR_RETURN(std::string bytes, WriteProgram(def));
  WEFT_ASSIGN_OR_RETURN(const Program program, Program::Load(host, std::move(bytes)));
  return program.Find(kEntryName);
}

}  // namespace weft
