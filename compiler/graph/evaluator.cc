#include "weft/compiler/graph/evaluator.h"

#include <algorithm>
#include <numeric>
#include <type_traits>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "weft/compiler/graph/errors.h"
#include "weft/compiler/graph/strides.h"
#include "weft/host_context/nearest_name.h"

namespace weft::graph {
namespace {

Signature ReadSignature(const Function& function) {
  Signature signature;
  const std::vector<std::string_view> arguments = function.argument_types();
  for (size_t i = 0; const Function::Label& label : function.argument_labels()) {
    signature.AddParameter(label.name, arguments[i++], label.shape);
  }
  const std::vector<std::string_view> results = function.result_types();
  for (size_t i = 0; const Function::Label& label : function.result_labels()) {
    signature.AddOutput(results[i++], label.shape);
  }
  return signature;
}

bool HasLengths(const Tensor& tensor, const Shape& shape) {
  return tensor.dtype() == shape.type() &&
         std::ranges::equal(tensor.shape().extents(), shape.lengths());
}

// Whether a result of shape `declared` might have the type and lengths of `buffer`.
bool MayHold(const Shape& buffer, const Shape& declared) {
  const auto agree = [](int64_t given, int64_t wanted) {
    return given == wanted || wanted == Shape::kDynamic;
  };
  return buffer.type() == declared.type() &&
         std::ranges::equal(buffer.lengths(), declared.lengths(), agree);
}

[[noreturn]] void RefuseOutput(size_t index, const Shape& buffer, const Shape& result) {
  Fail(absl::StrCat("output ", index, " is ", result.ToString(), ", but its buffer is ",
                    buffer.ToString()));
}

// The runtime checks this too, but never sees a strided buffer. One with gaps may interleave.
void CheckApart(std::span<const Argument> outputs) {
  absl::InlinedVector<std::pair<const std::byte*, size_t>, 16> starts;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Shape& shape = outputs[i].shape();
    if (shape.elements() != 0 && shape.bytes() == shape.elements() * DTypeSize(shape.type()))
      starts.emplace_back(static_cast<const std::byte*>(outputs[i].data()), i);
  }
  std::ranges::sort(starts);
  const auto found = std::ranges::adjacent_find(starts, [&](const auto& a, const auto& b) {
    return std::less()(b.first, a.first + outputs[a.second].shape().bytes());
  });
  if (found != starts.end())
    Fail(absl::StrCat("outputs ", found[0].second, " and ", found[1].second,
                      " have the same memory"));
}

// A tensor like `model` that borrows `memory`, which grows to fit.
Tensor InMemory(const Tensor& model, std::vector<uint64_t>& memory) {
  memory.resize((model.byte_size() / sizeof(uint64_t)) + 1);
  return Tensor::WrapUnchecked(model.dtype(), model.shape(), model.size(),
                               {std::shared_ptr<void>(), memory.data()});
}

}  // namespace

// What one call needs beside the caller's memory. It is kept for the next call.
struct Evaluator::Workspace {
  explicit Workspace(const Signature& signature)
      : arguments(signature.parameters.size()),
        inputs(arguments.size()),
        packed(arguments.size()),
        results(signature.outputs.size()),
        memory(arguments.size() + results.size()) {}

  std::vector<const Argument*> arguments;
  std::vector<const Tensor*> inputs;
  std::vector<Tensor> packed;
  std::vector<Tensor> results;
  std::vector<std::vector<uint64_t>> memory;  // For each strided argument, then each output.
};

class Evaluator::Lease {
 public:
  explicit Lease(const Evaluator& owner) : owner_(owner) {
    const std::scoped_lock lock(owner.mutex_);
    if (owner.idle_workspaces_.empty()) {
      // So that giving it back cannot fail.
      owner.idle_workspaces_.reserve(owner.idle_workspaces_.capacity() + 1);
      workspace_ = std::make_unique<Workspace>(owner.signature_);
    } else {
      workspace_ = std::move(owner.idle_workspaces_.back());
      owner.idle_workspaces_.pop_back();
    }
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    std::ranges::fill(workspace_->arguments, nullptr);
    std::ranges::fill(workspace_->results, Tensor());
    const std::scoped_lock lock(owner_.mutex_);
    owner_.idle_workspaces_.push_back(std::move(workspace_));
  }

  Workspace& operator*() const { return *workspace_; }
  Workspace* operator->() const { return workspace_.get(); }

 private:
  const Evaluator& owner_;
  std::unique_ptr<Workspace> workspace_;
};

Evaluator::Evaluator(std::shared_ptr<const HostContext> host, std::string bytes)
    : host_(std::move(host)),
      bytes_(std::make_shared<const std::string>(std::move(bytes))),
      function_(*weft::Program::Load(*host_, *bytes_, bytes_)->Find(kMainFunction)),
      signature_(ReadSignature(function_)),
      in_name_order_(signature_.parameters.size()) {
  for (const auto& [name, shape] : signature_.parameters) {
    if (!index_by_name_.emplace(name, index_by_name_.size()).second) {
      Fail("two parameters are named '" + name + "'");
    }
  }
  std::iota(in_name_order_.begin(), in_name_order_.end(), 0);
  std::ranges::sort(in_name_order_, {},
                    [&](size_t i) -> std::string_view { return signature_.parameters[i].first; });
}

Evaluator::~Evaluator() = default;

size_t Evaluator::IndexOf(std::string_view name) const {
  if (const auto found = index_by_name_.find(name); found != index_by_name_.end()) {
    return found->second;
  }
  std::vector<std::string_view> names;
  for (const auto& parameter : signature_.parameters) names.emplace_back(parameter.first);
  Fail(absl::StrCat("there is no parameter '", name, "'", SuggestNearest(name, names)),
       StatusCode::kNotFound);
}

void Evaluator::RefuseArgument(size_t index, const Argument& argument, bool is_repeated) const {
  const auto& [name, shape] = signature_.parameters[index];
  if (is_repeated) Fail("the parameter '" + name + "' is given twice");
  Fail(absl::StrCat("the parameter '", name, "' must be ", shape.ToString(), ", but was given ",
                    argument.shape().ToString()));
}

void Evaluator::RefuseMissing(std::span<const Argument*> slots) const {
  std::vector<std::string> missing;
  for (size_t i = 0; i < slots.size(); ++i) {
    const auto& [name, shape] = signature_.parameters[i];
    if (slots[i] == nullptr)
      missing.push_back(absl::StrCat("'", name, "' (", shape.ToString(), ")"));
  }
  Fail(absl::StrCat("no argument was given for the parameter", missing.size() > 1 ? "s " : " ",
                    absl::StrJoin(missing, ", ")));
}

// A map is in name order, and a list is likely to be in the order of declaration.
template <typename Named>
[[gnu::always_inline]] inline size_t Evaluator::Locate(std::string_view name,
                                                       size_t position) const {
  if (position >= in_name_order_.size()) return IndexOf(name);
  const size_t guess = std::is_same_v<Named, Parameters> ? in_name_order_[position] : position;
  const auto same_letter = [](char a, char b) { return a == b; };  // Quicker than memcmp here.
  const std::string_view guessed = signature_.parameters[guess].first;
  return std::ranges::equal(name, guessed, same_letter) ? guess : IndexOf(name);
}

template <typename Named>
void Evaluator::Bind(const Named& parameters, std::span<const Argument*> slots) const {
  size_t count = 0;
  for (const auto& [name, argument] : parameters) {
    const size_t index = Locate<Named>(name, count);
    if (slots[index] != nullptr || !signature_.parameters[index].second.Accepts(argument.shape())) {
      RefuseArgument(index, argument, slots[index] != nullptr);
    }
    slots[index] = &argument;
    ++count;
  }
  if (count != slots.size()) RefuseMissing(slots);
}

void Evaluator::Check(const Parameters& parameters) const {
  Bind(parameters, Lease(*this)->arguments);
}

void Evaluator::CheckOutputs(std::span<const Argument> outputs) const {
  if (outputs.size() != signature_.outputs.size()) {
    Fail(absl::StrCat("the program needs a buffer for each of its ", signature_.outputs.size(),
                      " outputs, but was given ", outputs.size()));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Shape& buffer = outputs[i].shape();
    if (!MayHold(buffer, signature_.outputs[i])) RefuseOutput(i, buffer, signature_.outputs[i]);
    if (!KeepsElementsApart(buffer)) {
      Fail(absl::StrCat("the buffer for output ", i, " is ", buffer.ToString(),
                        ", whose elements overlap or interleave"));
    }
  }
  const auto is_strided = [](const Argument& output) { return !output.shape().is_standard(); };
  if (outputs.size() > 1 && std::ranges::any_of(outputs, is_strided)) CheckApart(outputs);
}

void Evaluator::Call(Workspace& workspace, const RequestContext* request) const {
  for (size_t i = 0; i < workspace.arguments.size(); ++i) {
    const Argument& argument = *workspace.arguments[i];
    workspace.inputs[i] = &argument.tensor_;
    if (argument.shape().is_standard()) continue;
    workspace.packed[i] = InMemory(argument.tensor_, workspace.memory[i]);
    Pack(argument.shape(), argument.data(), workspace.packed[i].data());
    workspace.inputs[i] = &workspace.packed[i];
  }
  ThrowIfError(function_.CallWithTensors(workspace.inputs, workspace.results, request));
}

void Evaluator::CallInto(Workspace& workspace, std::span<const Argument> outputs) const {
  CheckOutputs(outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& buffer = outputs[i].tensor_;
    workspace.results[i] = outputs[i].shape().is_standard()
                               ? buffer
                               : InMemory(buffer, workspace.memory[workspace.arguments.size() + i]);
  }
  Call(workspace, nullptr);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& result = workspace.results[i];
    const Shape& buffer = outputs[i].shape();
    // The runtime takes an empty buffer for none, and sets the result.
    if (!HasLengths(result, buffer)) RefuseOutput(i, buffer, Argument(result).shape());
    if (!buffer.is_standard()) Unpack(buffer, result.data(), outputs[i].data());
  }
}

template <typename Named>
[[gnu::always_inline]] inline bool Evaluator::BindDirectly(const Named& parameters,
                                                           std::span<const Tensor*> inputs) const {
  size_t position = 0;
  uint32_t bound = 0;
  for (const auto& [name, argument] : parameters) {
    const size_t index = Locate<Named>(name, position++);
    const Shape& shape = argument.shape();
    if (!shape.is_standard() || !signature_.parameters[index].second.Accepts(shape)) return false;
    inputs[index] = &argument.tensor_;
    bound |= 1U << index;
  }
  return position == inputs.size() && bound == (1U << position) - 1;
}

template <typename Named>
std::vector<Argument> Evaluator::Eval(const Named& parameters,
                                      const RequestContext* request) const {
  // An Argument cannot be moved, and a copy would count two references.
  struct InPlace {
    // NOLINTNEXTLINE(*-explicit-*)
    operator Argument() const { return {shape, std::move(tensor)}; }
    const Shape& shape;
    Tensor& tensor;
  };
  std::vector<Argument> outputs;
  const auto take = [&](std::span<Tensor> results) {
    outputs.reserve(results.size());
    for (Tensor& result : results) {
      const Shape& declared = signature_.outputs[outputs.size()];
      if (HasLengths(result, declared)) {
        outputs.emplace_back(InPlace{declared, result});
      } else {
        outputs.emplace_back(std::move(result), Caller());
      }
    }
  };
  std::array<const Tensor*, kFewParameters> inputs;  // NOLINT(*-member-init)
  const size_t count = signature_.parameters.size();
  if (count <= kFewParameters && signature_.outputs.size() == 1 &&
      BindDirectly(parameters, {inputs.data(), count})) {
    Tensor result;
    ThrowIfError(function_.CallWithTensors({inputs.data(), count}, {&result, 1}, request));
    take({&result, 1});
  } else {
    const Lease workspace(*this);
    Bind(parameters, workspace->arguments);
    Call(*workspace, request);
    take(workspace->results);
  }
  return outputs;
}

template <typename Named>
void Evaluator::EvalInto(const Named& parameters, std::span<Argument> outputs) const {
  std::array<const Tensor*, kFewParameters> inputs;  // NOLINT(*-member-init)
  const size_t count = signature_.parameters.size();
  if (count <= kFewParameters && outputs.size() == 1 && signature_.outputs.size() == 1) {
    const Shape& buffer = outputs[0].shape();
    if (buffer.is_standard() && buffer.elements() != 0 &&
        (signature_.outputs[0].Accepts(buffer) || MayHold(buffer, signature_.outputs[0])) &&
        BindDirectly(parameters, {inputs.data(), count})) {
      return ThrowIfError(
          function_.CallWithTensors({inputs.data(), count}, {&outputs[0].tensor_, 1}));
    }
  }
  const Lease workspace(*this);
  Bind(parameters, workspace->arguments);
  CallInto(*workspace, outputs);
}

using NamedList = std::initializer_list<NamedArgument>;
template std::vector<Argument> Evaluator::Eval(const NamedList&, const RequestContext*) const;
template std::vector<Argument> Evaluator::Eval(const Parameters&, const RequestContext*) const;
template void Evaluator::EvalInto(const NamedList&, std::span<Argument>) const;
template void Evaluator::EvalInto(const Parameters&, std::span<Argument>) const;

}  // namespace weft::graph
