#include "weft/cpp_tests/executor/program_builder.h"

#include <numeric>
#include <utility>

#include "weft/executor/format/writer.h"

namespace weft::test {
namespace {

template <typename T>
Range Append(std::vector<T>& pool, const std::vector<T>& items) {
  const Range range = {static_cast<uint32_t>(pool.size()), static_cast<uint32_t>(items.size())};
  pool.insert(pool.end(), items.begin(), items.end());
  return range;
}

}  // namespace

Values Body::Op(const std::string& name, const Values& operands, const Types& results,
                const Attributes& attributes, const std::vector<FunctionId>& regions) {
  std::vector<StringId> types;
  for (const std::string& type : results) types.push_back(program_.Intern(type));
  std::vector<NamedAttribute> named;
  for (const auto& [key, value] : attributes) named.push_back({program_.Intern(key), value});
  def_.ops.push_back({program_.Intern(name),
                      {program_.Intern("test.mlir"), ++program_.lines_, 1},
                      Append(def_.operands, operands),
                      Append(def_.value_types, types),
                      Append(def_.attributes, named),
                      Append(def_.regions, regions)});
  Values values(results.size());
  std::iota(values.begin(), values.end(), def_.ops.back().results.begin);
  return values;
}

ValueId Body::Constant(int32_t value) {
  return Op1("test.constant", {}, "i32", {{"value", program_.Scalar(value)}});
}

Values Body::Call(FunctionId callee, const Values& operands, const Types& results) {
  return Op("tfrt.call", operands, results, {{"callee", program_.Symbol(callee)}});
}

std::string Body::TypeOf(ValueId value) const {
  return program_.def_.strings[def_.value_types[value]];
}

FunctionId ProgramBuilder::Function(const std::string& name, const Types& arguments,
                                    const Filler& fill, FunctionKind kind) {
  Body body(*this);
  FunctionDef& def = body.def_;
  def.name = kind == FunctionKind::kRegion ? kNoId : Intern(name);
  def.kind = kind;
  def.argument_count = arguments.size();
  for (const std::string& type : arguments) def.value_types.push_back(Intern(type));
  def.returned = fill(body);
  for (const ValueId value : def.returned) def.result_types.push_back(def.value_types[value]);
  def_.functions.push_back(std::move(def));
  return def_.functions.size() - 1;
}

FunctionId ProgramBuilder::Native(const std::string& name, const Types& arguments,
                                  const Types& results) {
  const FunctionId id =
      Function(name, arguments, [](Body&) { return Values(); }, FunctionKind::kNative);
  for (const std::string& type : results) def_.functions[id].result_types.push_back(Intern(type));
  return id;
}

AttributeId ProgramBuilder::Add(AttributeDef attribute) {
  def_.attributes.push_back(std::move(attribute));
  return def_.attributes.size() - 1;
}

Result<Program> ProgramBuilder::Load(const HostContext& host) const {
  WEFT_ASSIGN_OR_RETURN(std::string bytes, WriteProgram(def_));
  return Program::Load(host, std::move(bytes));
}

StringId ProgramBuilder::Intern(const std::string& text) {
  const auto [found, is_new] = string_ids_.try_emplace(text, def_.strings.size());
  if (is_new) def_.strings.push_back(text);
  return found->second;
}

}  // namespace weft::test
