#include "weft/executor/graph.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "weft/executor/control_instructions.h"
#include "weft/executor/value_instructions.h"
#include "weft/host_context/kernel_table.h"
#include "weft/types.h"

namespace weft {
namespace {

using internal::AddressToSlot;

bool Has(const WeftValueSpec* spec, uint32_t flags) { return (spec->flags & flags) != 0; }

class Lowering {
 public:
  Lowering(const WeftFunction& function, Entry entry)
      : function_(function), entry_(entry), values_(function.def.value_types.size()) {
    if (IsNested(entry)) return;
    for (uint32_t i = 0; i < function.result_count(); ++i)
      unpublished_.emplace_back(function.def.returned[i], i);
    std::ranges::sort(unpublished_, std::greater());
  }

  Graph Run() && {
    AddArguments();
    for (const BoundOp& op : function_.ops) {
      // A sync function's results depend on all its ops, since any of them may fail it.
      if (function_.def.kind != FunctionKind::kSync) PublishResultsBefore(op.def->results.begin);
      op.kernel != nullptr ? AddKernel(op) : AddNestedCall(op);
    }
    PublishResultsBefore(kNoId);
    AddReturn();
    return std::move(graph_);
  }

 private:
  uint32_t NewValue(NodeId producer, bool is_handle) {
    graph_.values.push_back({producer, is_handle});
    return graph_.values.size() - 1;
  }

  // Gives the node that was added last another result.
  uint32_t NewResult(bool is_handle) {
    ++graph_.nodes.back().results.size;
    return NewValue(graph_.nodes.size() - 1, is_handle);
  }

  void Add(Node node, std::span<const Use> uses, std::span<const WeftSlot> words) {
    const auto append = [](auto& pool, auto items) {
      pool.insert(pool.end(), items.begin(), items.end());
      return Range{static_cast<uint32_t>(pool.size() - items.size()),
                   static_cast<uint32_t>(items.size())};
    };
    node.uses = append(graph_.uses, uses);
    node.words = append(graph_.words, words);
    node.results.begin = graph_.values.size();
    graph_.nodes.push_back(node);
  }

  uint32_t AddBox(const BoundOp& op, uint32_t value, const WeftType* type) {
    Add({&BoxInstruction, &op, Role::kConversion, false, 1, 1}, std::array{Use{value, Use::kRead}},
        std::array{AddressToSlot(type)});
    return NewResult(true);
  }

  // `uses` starts with a handle, which must hold a `type` unless that is null.
  uint32_t AddUnwrap(const BoundOp& op, Role role, std::span<const Use> uses, const WeftType* type,
                     size_t position, bool unbox) {
    Add({UnwrapInstruction(unbox), &op, role, false, 1, 1}, uses,
        std::array{AddressToSlot(type), WeftSlot{position}});
    return NewResult(!unbox);
  }

  void AddPublish(const BoundOp& op, uint32_t promise, ValueId value) {
    const WeftType* type = function_.DeclaredType(value);
    Add({&PublishInstruction, &op, Role::kBookkeeping, false, 2, 0},
        std::array{Use{promise, Use::kTake}, Use{values_[value], Use::kTake}},
        std::array{AddressToSlot(IsUnboxed(type) ? type : nullptr)});
  }

  void AddArguments() {
    const bool pending = entry_ == Entry::kPendingArguments;
    const size_t count = function_.argument_count();
    for (ValueId i = 0; i < count; ++i)
      values_[i] = NewValue(kNoId, pending || !IsUnboxed(function_.DeclaredType(i)));
    for (size_t i = 0; i < unpublished_.size(); ++i) NewValue(kNoId, true);
    graph_.argument_count = graph_.values.size();
    for (ValueId i = 0; pending && i < count; ++i) {
      const WeftType* type = function_.DeclaredType(i);
      values_[i] = AddUnwrap(function_.boundary, Role::kAwait, std::array{Use{i, Use::kTake}}, type,
                             i, IsUnboxed(type));
    }
  }

  void PublishResultsBefore(ValueId end) {
    for (; !unpublished_.empty() && unpublished_.back().first < end; unpublished_.pop_back()) {
      const auto [value, position] = unpublished_.back();
      AddPublish(function_.boundary, function_.argument_count() + position, value);
    }
  }

  // The operand at `position`, in the form that `spec` asks for.
  uint32_t ConvertOperand(const BoundOp& op, size_t position, const WeftValueSpec* spec) {
    const ValueId operand = op.operands()[position];
    const uint32_t value = values_[operand];
    if (Has(spec, WEFT_VALUE_AS_IS)) return value;
    const bool wants_handle = Has(spec, WEFT_VALUE_HANDLE) || spec->type == nullptr;
    if (wants_handle && (op.kernel->traits & WEFT_TRAIT_NON_STRICT) != 0) {
      Add({&PromiseInstruction, &op, Role::kConversion, false, 0, 2}, {}, {});
      const uint32_t future = NewResult(true);
      AddPublish(op, NewResult(true), operand);
      return future;
    }
    if (!graph_.values[value].is_handle) {
      return wants_handle ? AddBox(op, value, function_.DeclaredType(operand)) : value;
    }
    const bool unbox = !wants_handle && IsUnboxed(spec->type);
    if (!unbox && (spec->type == nullptr || function_.known_types[operand] != nullptr))
      return value;
    return AddUnwrap(op, Role::kConversion, std::array{Use{value, Use::kTake}}, spec->type,
                     position, unbox);
  }

  void AddKernel(const BoundOp& op) {
    const ValueSpecs operands = ValueSpecs::Operands(*op.kernel);
    const ValueSpecs results = ValueSpecs::Results(*op.kernel);
    uses_.clear();
    // After the first, the objects that the kernel reads in place, and may go on reading.
    await_uses_.resize(1);
    for (size_t i = 0; i < op.operands().size(); ++i) {
      const WeftValueSpec* spec = operands.At(i);
      if (spec == nullptr) {
        uses_.push_back({values_[op.operands()[i]], Use::kWait});
        continue;
      }
      const uint32_t value = ConvertOperand(op, i, spec);
      uses_.push_back({value, Use::kRead});
      if (graph_.values[value].is_handle && !Has(spec, WEFT_VALUE_HANDLE | WEFT_VALUE_AS_IS))
        await_uses_.push_back({value, Use::kHold});
    }
    Add({op.kernel->run, &op, Role::kKernel, operands.variadic() || results.variadic(),
         static_cast<uint32_t>(operands.fixed_count()),
         static_cast<uint32_t>(results.fixed_count())},
        uses_, std::span(op.attributes, op.kernel->attribute_count));

    const Range defined = op.def->results;
    for (uint32_t i = 0; i < defined.size; ++i) {
      const bool async = Has(results.At(i), WEFT_VALUE_ASYNC);
      graph_.nodes.back().async_results += async ? 1 : 0;
      values_[defined.begin + i] = NewResult(async || !IsUnboxed(results.At(i)->type));
    }
    for (uint32_t i = 0; i < defined.size; ++i) {
      uint32_t& value = values_[defined.begin + i];
      const WeftType* type = function_.known_types[defined.begin + i];
      const bool unboxed = IsUnboxed(function_.DeclaredType(defined.begin + i));
      if (Has(results.At(i), WEFT_VALUE_ASYNC)) {
        await_uses_[0] = {value, Use::kTake};
        value = AddUnwrap(op, Role::kAwait, await_uses_, type, i, unboxed);
      } else if (!unboxed && IsUnboxed(type)) {
        value = AddBox(op, value, type);
      }
    }
  }

  void TakeAll(std::span<const ValueId> values) {
    uses_.clear();
    for (const ValueId value : values) uses_.push_back({values_[value], Use::kTake});
  }

  void AddNestedCall(const BoundOp& op) {
    TakeAll(op.operands());
    const uint32_t selectors = op.kind == OpKind::kCall ? 0 : 1;
    Add({CallInstruction(op.kind, uses_.size() - selectors), &op, Role::kNestedCall, true,
         selectors, 0},
        uses_, CallWords(op));
    for (uint32_t i = 0; i < op.def->results.size; ++i) {
      const ValueId value = op.def->results.begin + i;
      values_[value] = NewResult(!IsUnboxed(function_.DeclaredType(value)));
    }
  }

  void AddReturn() {
    TakeAll(IsNested(entry_) ? std::span(function_.def.returned) : std::span<const ValueId>());
    Add({ReturnInstruction(entry_, uses_.size()), &function_.boundary, Role::kReturn, false,
         static_cast<uint32_t>(uses_.size())},
        uses_, {});
  }

  const WeftFunction& function_;
  const Entry entry_;
  Graph graph_;
  std::vector<uint32_t> values_;  // By ValueId: the graph's value, ready and in its declared form.
  std::vector<std::pair<ValueId, uint32_t>>
      unpublished_;  // With their positions; the next is last.
  std::vector<Use> uses_;
  std::vector<Use> await_uses_;
};

}  // namespace

bool Node::SetsInPlace(size_t index) const {
  return role == Role::kKernel &&
         Has(ValueSpecs::Results(*op->kernel).At(index), WEFT_VALUE_SUPPLIED | WEFT_VALUE_VARIADIC);
}

Graph Lower(const WeftFunction& function, Entry entry) { return Lowering(function, entry).Run(); }

}  // namespace weft
