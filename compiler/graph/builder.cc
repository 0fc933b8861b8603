#include "weft/compiler/graph/builder.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "weft/compiler/graph/errors.h"
#include "weft/compiler/graph/kernel_operation.h"
#include "weft/compiler/graph/operators.h"
#include "weft/host_context/nearest_name.h"

namespace weft::graph {
namespace {

[[noreturn]] void FailState(std::string_view message) {
  Fail(message, StatusCode::kFailedPrecondition);
}

void RequireTensor(const Shape& shape) {
  if (shape.is_tuple()) Fail("a parameter is one tensor, not " + shape.ToString());
}

}  // namespace

Builder::Builder(std::shared_ptr<const HostContext> host)
    : Builder(std::move(host), std::make_unique<Ir>()) {
  modules_.push_back({std::string(kMainFunction), Ir::kMainBlock});
}

Builder::Builder(std::shared_ptr<const HostContext> host, std::unique_ptr<Ir> loaded)
    : host_(std::move(host)), ir_(std::move(loaded)) {}

std::shared_ptr<Builder> Builder::Of(const Instruction& instruction) {
  std::shared_ptr<Builder> builder = instruction.builder_.lock();
  if (builder == nullptr) FailState("this instruction has no program, or has outlived it");
  return builder;
}

std::shared_ptr<Builder> Builder::Of(const Module& module) {
  std::shared_ptr<Builder> builder = module.builder_.lock();
  if (builder == nullptr) FailState("this module has outlived its program");
  return builder;
}

bool Builder::Owns(const std::weak_ptr<Builder>& owner) const { return owner.lock().get() == this; }

Instruction Builder::HandleOf(size_t node) {
  Instruction instruction;
  instruction.builder_ = weak_from_this();
  instruction.index_ = node;
  return instruction;
}

Module Builder::ModuleAt(size_t index) {
  Module module;
  module.builder_ = weak_from_this();
  module.index_ = index;
  return module;
}

void Builder::RequireShape(const Node& node) const {
  if (!node.untyped_source) return;
  const size_t source = *node.untyped_source;
  const auto& parameters = modules_[nodes_[source].module].parameters;
  const auto found = std::ranges::find_if(parameters, [&](auto& p) { return p.second == source; });
  FailState("the parameter '" + found->first + "' has no shape yet; call SetParameterShape");
}

Shape Builder::ShapeOfNode(const Node& node) const {
  RequireShape(node);
  return node.is_tuple ? Shape::Tuple(ShapesOf(node.values)) : node.values[0].shape;
}

void Builder::RequireChangeable() const {
  if (modules_.empty()) FailState("a program that was loaded cannot be changed");
  if (ir_ == nullptr) FailState("the program is compiled, so it cannot be changed");
}

Module Builder::MainModule() {
  if (modules_.empty()) RequireChangeable();
  return ModuleAt(kMain);
}

Module Builder::CreateModule(std::string_view name) {
  RequireChangeable();
  modules_.push_back({std::string(name), ir_->AddBlock()});
  return ModuleAt(modules_.size() - 1);
}

Builder::ModuleState& Builder::Open(const Module& module) {
  RequireChangeable();
  ModuleState& state = modules_[module.index_];
  if (state.is_used || state.has_return) {
    FailState(absl::StrCat("nothing can be added to the module '", state.name, "', which ",
                           state.is_used ? "an instruction has taken" : "has its return"));
  }
  return state;
}

void Builder::FailToSee(size_t module, size_t owner) const {
  Fail(absl::StrCat("the module '", modules_[module].name, "' uses a value of '",
                    modules_[owner].name, "', which does not enclose it"));
}

std::vector<size_t> Builder::Resolve(size_t module, const std::vector<Instruction>& inputs) const {
  std::vector<size_t> indices;
  for (const Instruction& input : inputs) {
    if (!Owns(input.builder_)) {
      Fail(absl::StrCat("input ", indices.size(), " is not an instruction of this program"));
    }
    // A module that has been taken can no longer come to enclose anything.
    const size_t owner = nodes_[input.index_].module;
    if (owner != module && (module == kMain || modules_[owner].is_used)) FailToSee(module, owner);
    indices.push_back(input.index_);
  }
  return indices;
}

void Builder::NoteReads(size_t module, const std::vector<size_t>& operands) {
  for (const size_t operand : operands) {
    if (nodes_[operand].module != module) modules_[module].enclosing.insert(nodes_[operand].module);
  }
}

Instruction Builder::Append(Node node) {
  const size_t index = nodes_.size();
  NoteReads(node.module, node.operands);
  modules_[node.module].results = {index};
  if (node.untyped_source) untyped_[*node.untyped_source].push_back(index);
  nodes_.push_back(std::move(node));
  return HandleOf(index);
}

Instruction Builder::AddParameter(const Module& to, std::string_view name, const Shape* shape) {
  ModuleState& module = Open(to);
  if (name.empty()) Fail("a parameter needs a name");
  if (shape != nullptr) RequireTensor(*shape);
  if (!module.parameter_by_name.emplace(name, nodes_.size()).second) {
    Fail(absl::StrCat("the module '", module.name, "' already has a parameter '", name, "'"),
         StatusCode::kAlreadyExists);
  }
  module.parameters.emplace_back(name, nodes_.size());
  const Shape declared = shape != nullptr ? *shape : Shape::Tuple({});
  Node node = {"parameter", to.index_};
  node.values = {{ir_->AddArgument(module.block, Ir::Type::Of(declared)), declared}};
  if (shape == nullptr) node.untyped_source = nodes_.size();
  return Append(std::move(node));
}

void Builder::SetParameterShape(const Module& in, std::string_view name, const Shape& shape) {
  RequireChangeable();
  RequireTensor(shape);
  const ModuleState& module = modules_[in.index_];
  const auto found = module.parameter_by_name.find(name);
  if (found == module.parameter_by_name.end() || !untyped_.contains(found->second)) {
    Fail(absl::StrCat("the module '", module.name, "' has no parameter '", name,
                      "' that lacks a shape"));
  }
  for (const size_t index : untyped_[found->second]) {
    Node& node = nodes_[index];
    node.untyped_source.reset();
    node.values[0].shape = index == found->second ? shape : WithoutStrides(shape);
    ir_->SetType(node.values[0].handle, Ir::Type::Of(shape));
  }
  untyped_.erase(found->second);
}

Instruction Builder::AddLiteral(const Module& to, const Argument& value, const Caller& caller) {
  const Ir::Block block = Open(to).block;
  ir_->Begin(block, caller);
  return Append({"literal", to.index_, {}, {{ir_->AddConstant(value.ToTensor()), value.shape()}}});
}

Instruction Builder::AddDeviceOp(const Module& to, std::string_view name, const Instruction& input,
                                 const std::vector<Ir::Attribute>& attributes,
                                 const Caller& caller) {
  const Ir::Block block = Open(to).block;
  Node node = {std::string(name), to.index_, Resolve(to.index_, {input})};
  const Node& source = NodeOf(input);
  if (source.is_tuple) Fail(absl::StrCat("'", name, "' takes a tensor, not a tuple"));
  const Shape shape = WithoutStrides(source.values[0].shape);
  ir_->Begin(block, caller);
  node.values = WithShapes(ir_->Add(absl::StrCat("weft_tensor.", name), HandlesOf(source.values),
                                    {Ir::Type::Of(shape)}, attributes),
                           {shape});
  for (const Ir::Attribute& attribute : attributes) {
    if (attribute.kind == WEFT_ATTRIBUTE_STRING) node.devices.push_back(attribute.text);
  }
  node.untyped_source = source.untyped_source;
  return Append(std::move(node));
}

void Builder::AddReturn(const Module& to, const std::vector<Instruction>& values) {
  ModuleState& module = Open(to);
  if (values.empty()) Fail("a module must return at least one value");
  module.results = Resolve(to.index_, values);
  module.has_return = true;
  NoteReads(to.index_, module.results);
}

Body Builder::BodyOf(size_t module) const {
  const ModuleState& state = modules_[module];
  Body body = {state.name, state.block};
  for (const auto& [name, node] : state.parameters) {
    body.parameters.emplace_back(name, nodes_[node].values[0].shape);
  }
  for (const size_t node : state.results) {
    body.results.insert(body.results.end(), nodes_[node].values.begin(), nodes_[node].values.end());
  }
  return body;
}

std::vector<Body> Builder::CheckSubmodules(size_t parent,
                                           const std::vector<Module>& modules) const {
  std::set<size_t> taken;
  for (const Module& module : modules) {
    if (!Owns(module.builder_)) Fail("one of the modules is not of this program");
    const ModuleState& state = modules_[module.index_];
    const std::string subject = "the module '" + state.name + "' ";
    if (module.index_ == kMain || module.index_ == parent)
      Fail(subject + "cannot run inside itself");
    if (state.is_used || !taken.insert(module.index_).second) Fail(subject + "is used twice");
    if (state.results.empty()) Fail(subject + "is empty");
    if (state.nesting == kDeepestNesting) {
      Fail(absl::StrCat("modules may be nested only ", kDeepestNesting, " deep"));
    }
    for (const auto& [name, node] : state.parameters) RequireShape(nodes_[node]);
    for (const size_t node : state.results) RequireShape(nodes_[node]);
  }
  std::vector<Body> bodies;
  for (const Module& module : modules) {
    for (const size_t owner : modules_[module.index_].enclosing) {
      if (owner != parent &&
          (parent == kMain || modules_[owner].is_used || taken.contains(owner))) {
        FailToSee(module.index_, owner);
      }
    }
    // The parent will be inside whatever it reads, so that cannot be inside the parent.
    if (modules_[parent].enclosing.contains(module.index_)) FailToSee(parent, module.index_);
    bodies.push_back(BodyOf(module.index_));
  }
  return bodies;
}

void Builder::Adopt(size_t parent, const std::vector<Module>& modules) {
  ModuleState& outer = modules_[parent];
  for (const Module& module : modules) {
    ModuleState& inner = modules_[module.index_];
    inner.is_used = true;
    inner.enclosing.erase(parent);
    outer.enclosing.merge(inner.enclosing);
    outer.nesting = std::max(outer.nesting, inner.nesting + 1);
  }
}

Values Builder::SelectFromTuple(const Node& node, const OperationDef& operation) const {
  CheckInputCount(node.operands.size(), 1, 1);
  const Node& tuple = nodes_[node.operands[0]];
  if (!tuple.is_tuple) Fail("the input must be a tuple");
  const int64_t index = operation.Get<int64_t>("index");
  if (index < 0 || index >= std::ssize(tuple.values)) {
    Fail(absl::StrCat("the index is ", index, ", but must be from 0 to ", tuple.values.size() - 1),
         StatusCode::kOutOfRange);
  }
  return {tuple.values[index]};
}

const WeftKernel& Builder::FindKernel(const std::string& name) const {
  if (const WeftKernel* kernel = host_->FindKernel(name)) return *kernel;
  std::vector<std::string_view> names = OperatorNames();
  for (const WeftKernel* kernel : host_->ListKernels()) {
    if (kernel->infer_shapes != nullptr) names.emplace_back(kernel->name);
  }
  const bool has_own_method = name == "device_copy" || name == "on_device";
  Fail(has_own_method ? "add it with Module::DeviceCopy or Module::OnDevice"
                      : "there is no such operator or kernel" + SuggestNearest(name, names),
       StatusCode::kNotFound);
}

Values Builder::Emit(const Node& node, const OperationDef& operation,
                     const std::vector<Module>& modules) {
  const size_t wanted = operation.name == kIf ? 2 : static_cast<size_t>(operation.name == kLoop);
  if (modules.size() != wanted) {
    Fail(absl::StrCat("it takes ", wanted, wanted == 1 ? " module" : " modules", ", not ",
                      modules.size()));
  }
  if (operation.name == kGetTupleElement) return SelectFromTuple(node, operation);

  Values inputs;
  for (const size_t operand : node.operands) {
    if (nodes_[operand].is_tuple) {
      Fail(absl::StrCat("input ", inputs.size(), " is a tuple; 'get_tuple_elem' unpacks it"));
    }
    inputs.push_back(nodes_[operand].values[0]);
  }
  if (wanted != 0) {
    const std::vector<Body> bodies = CheckSubmodules(node.module, modules);
    for (const size_t operand : node.operands) {
      const size_t owner = nodes_[operand].module;
      if (std::ranges::count(modules, owner, &Module::index_) != 0) FailToSee(node.module, owner);
    }
    const Ir::Block block = modules_[node.module].block;
    Values results = operation.name == kIf ? AddIf(*ir_, block, inputs, bodies)
                                           : AddLoop(*ir_, block, operation, inputs, bodies[0]);
    Adopt(node.module, modules);
    return results;
  }
  if (operation.op == nullptr) {
    return AddKernel(*ir_, FindKernel(operation.name), operation.text, inputs);
  }
  Values results = Translate(*ir_, operation, inputs);
  const auto is_scalar = [](const Value& value) { return value.shape.is_scalar(); };
  if (std::ranges::all_of(inputs, is_scalar) && operation.name != "reshape") {
    for (Value& result : results) {
      if (result.shape.lengths() == inputs[0].shape.lengths())
        result.shape = Shape(result.shape.type());
    }
  }
  return results;
}

Instruction Builder::AddInstruction(const Module& to, const OperationDef& operation,
                                    const std::vector<Instruction>& inputs,
                                    const std::vector<Module>& modules, const Caller& caller) {
  constexpr size_t kShownInputs = 8;
  const Ir::Block block = Open(to).block;
  ir_->Begin(block, caller);
  Node node = {operation.name, to.index_};
  try {
    std::vector<size_t> operands = Resolve(to.index_, inputs);
    for (const size_t operand : operands) RequireShape(nodes_[operand]);
    node.operands = std::move(operands);
    node.values = Emit(node, operation, modules);
  } catch (const StatusError& error) {
    ir_->Undo();
    std::string subject = "'" + operation.name + "'";
    for (size_t i = 0; i < std::min(node.operands.size(), kShownInputs); ++i) {
      const char* separator = i + 1 == node.operands.size() ? " and " : ", ";
      absl::StrAppend(&subject, i == 0 ? " on " : separator,
                      ShapeOfNode(nodes_[node.operands[i]]).ToString());
    }
    if (node.operands.size() > kShownInputs) subject += " and more";
    Fail(absl::StrCat(subject, ": ", error.status().message()), error.status().code());
  }
  node.is_tuple = !modules.empty() || node.values.size() != 1;
  return Append(std::move(node));
}

const Ir& Builder::Draft() {
  if (modules_.empty()) return *ir_;
  Body main = BodyOf(kMain);
  Signature signature = {std::move(main.parameters)};
  for (const Value& result : main.results)
    signature.outputs.push_back(WithoutStrides(result.shape));
  ir_->DefineMain(std::move(signature), HandlesOf(main.results));
  return *ir_;
}

const Ir& Builder::Whole() {
  if (!modules_.empty()) {
    if (modules_[kMain].results.empty()) FailState("the program has no instructions");
    for (const auto& [name, node] : modules_[kMain].parameters) RequireShape(nodes_[node]);
  }
  return Draft();
}

}  // namespace weft::graph
