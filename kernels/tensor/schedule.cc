#include "weft/kernels/tensor/schedule.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "weft/kernels/tensor/arena_layout.h"
#include "weft/kernels/tensor/core_op.h"

namespace weft::tensor {
namespace {

// An op is run while planning if its operands are known, and no tensor of it has more elements.
constexpr int64_t kMostFoldedElements = 64;

class ScheduleBuilder {
 public:
  ScheduleBuilder(const CoreSequence& sequence, Schedule& schedule, int threads, size_t byte_limit)
      : sequence_(sequence),
        schedule_(schedule),
        threads_(threads),
        byte_limit_(byte_limit),
        plans_(sequence.ops.size()) {}

  void Run(std::span<const ConstantView> inputs) {
    FindNeededValues();
    for (const ConstantView& input : inputs) AddInput(input);
    ForEachOp(&ScheduleBuilder::Infer);
    PlaceConstants();
    PlaceOutputs();
    // Before any step is made, since making one for an absurd size might take as much.
    ForEachOp(&ScheduleBuilder::PlaceResults);
    CheckSize();
    arena_ = {};
    ForEachOp(&ScheduleBuilder::AddStep);
    CheckSize();
    schedule_.arena_bytes = arena_.size();
    for (size_t i = 0; i < first_places_.size(); ++i)
      schedule_.steps[i].places = &schedule_.places[first_places_[i]];
  }

 private:
  struct Value {
    TensorType type;
    uint32_t root;  // The value whose memory it has: itself, unless it is a view.
    // Of a root:
    uint32_t last_op = 0;  // That reads or writes it.
    const void* constant = nullptr;
    bool is_known = false;
    const void* elements = nullptr;  // If it is known. They last while planning.
    std::vector<std::byte> folded;   // Holds them, if it is the result of a folded op.
    bool is_read_by_step = false;
    std::optional<Place> place;  // Nothing if it is in the arena.
    size_t offset = 0;           // There.
    bool holds_arena = false;
  };

  // What became of an op.
  struct Plan {
    const Op* op = nullptr;  // With its attributes bound. Null for a constant.
    bool has_step = false;
  };

  struct Visit {
    const CoreOp& core;
    uint32_t index;
    std::span<const uint32_t> operands;  // Without those that give attributes.
    std::span<const uint32_t> attribute_operands;
    uint32_t first_result;
  };

  void ForEachOp(void (ScheduleBuilder::*visit)(const Visit&)) {
    std::span<const uint32_t> operands = sequence_.operands;
    uint32_t first_result = sequence_.input_count;
    for (uint32_t index = 0; index < sequence_.ops.size(); ++index) {
      const auto [state, operand_count] = sequence_.ops[index];
      const auto& op = static_cast<const CoreOp&>(*state);
      try {
        const size_t extra = std::min<size_t>(op.attribute_operand_count(), operand_count);
        (this->*visit)({op, index, operands.first(operand_count - extra),
                        operands.first(operand_count).last(extra), first_result});
      } catch (const StatusError& error) {
        throw StatusError({error.status().code(), absl::StrCat(op.name(), ": ", error.what())});
      }
      operands = operands.subspan(operand_count);
      first_result += op.result_count();
    }
  }

  Value& AddValue(TensorType type) {
    return values_.emplace_back(std::move(type), static_cast<uint32_t>(values_.size()));
  }
  Value& RootOf(uint32_t value) { return values_[values_[value].root]; }
  std::span<Value> ResultsOf(const Visit& visit) {
    return std::span(values_).subspan(visit.first_result, visit.core.result_count());
  }
  std::span<const TensorType> OperandTypes(const Visit& visit) {
    operand_types_.clear();
    for (const uint32_t operand : visit.operands) operand_types_.push_back(values_[operand].type);
    return operand_types_;
  }

  TensorTypes ResultTypes(const Visit& visit) {
    TensorTypes types;
    for (const Value& result : ResultsOf(visit)) types.push_back(result.type);
    return types;
  }

  // Marks the values on whose elements an attribute depends.
  void FindNeededValues() {
    size_t end = sequence_.input_count;
    for (const CoreSequence::Op& op : sequence_.ops)
      end += static_cast<const CoreOp*>(op.state)->result_count();
    is_needed_.resize(end);
    values_.reserve(end);
    std::span<const uint32_t> earlier = sequence_.operands;
    for (const auto [state, operand_count] : std::views::reverse(sequence_.ops)) {
      const size_t count = static_cast<const CoreOp*>(state)->result_count();
      end -= count;
      const bool needs_all = IsAnyNeeded(end, count) && state->reads() != CoreOp::Reads::kShape;
      const size_t needed = needs_all
                                ? operand_count
                                : std::min<size_t>(state->attribute_operand_count(), operand_count);
      for (const uint32_t operand : earlier.last(needed)) is_needed_[operand] = true;
      earlier = earlier.first(earlier.size() - operand_count);
    }
  }

  bool IsAnyNeeded(size_t first, size_t count) const {
    return std::any_of(is_needed_.begin() + first, is_needed_.begin() + first + count,
                       std::identity());
  }

  void AddConstant(const CoreOp& constant) {
    Value& value = AddValue(constant.type);
    value.elements = value.constant = constant.elements;
    value.is_known = true;
  }

  void AddInput(const ConstantView& input) {
    const size_t index = values_.size();
    schedule_.inputs.push_back(input.type);
    if (index < sequence_.constant_inputs.size() && sequence_.constant_inputs[index] != nullptr)
      return AddConstant(static_cast<const CoreOp&>(*sequence_.constant_inputs[index]));
    Value& value = AddValue(input.type);
    value.place = Place{Schedule::kFirstInput + index, 0};
    if (!is_needed_[index]) return;
    const auto* bytes = static_cast<const std::byte*>(input.elements);
    value.is_known = true;
    value.elements =
        schedule_.keys.emplace_back(index, std::vector(bytes, bytes + input.type.bytes()))
            .bytes.data();
  }

  void Infer(const Visit& visit) {
    if (!visit.core.op) {
      if (!visit.operands.empty())
        throw StatusError({StatusCode::kInvalidArgument, "it takes no operands"});
      return AddConstant(visit.core);
    }
    Plan& plan = plans_[visit.index];
    plan.op = &BoundOp(visit);
    const TensorTypes types = *InferTypes(*plan.op, OperandTypes(visit));
    for (const TensorType& type : types) AddValue(type).last_op = visit.index;
    if (plan.op->def->is_view) values_.back().root = values_[visit.operands[0]].root;
    if (!NeedsStep(*plan.op, types)) {
      if (plan.op->def->is_view) return;
      for (Value& result : ResultsOf(visit)) result.is_known = true;  // It has no elements.
    } else if (MayFold(visit)) {
      Fold(visit);
    } else {
      plan.has_step = true;
      for (const uint32_t operand : visit.operands) {
        RootOf(operand).last_op = visit.index;
        RootOf(operand).is_read_by_step = true;
      }
    }
  }

  const Op& BoundOp(const Visit& visit) {
    const Op& op = *visit.core.op;
    if (op.from_operands.empty()) return op;
    std::vector<ConstantView> given;
    for (const uint32_t operand : visit.attribute_operands) {
      if (!RootOf(operand).is_known)
        throw StatusError({StatusCode::kInternal, "an attribute is not known while planning"});
      given.push_back({values_[operand].type, RootOf(operand).elements});
    }
    return bound_ops_.emplace_back(*BindAttributes(op, given));
  }

  bool MayFold(const Visit& visit) {
    if (visit.core.reads() != CoreOp::Reads::kElements)
      return visit.core.reads() == CoreOp::Reads::kShape;
    const auto is_known = [&](uint32_t value) { return RootOf(value).is_known; };
    if (!std::ranges::all_of(visit.operands, is_known)) return false;
    const auto is_small = [](const TensorType& type) {
      return type.elements() <= kMostFoldedElements;
    };
    return IsAnyNeeded(visit.first_result, visit.core.result_count()) ||
           (std::ranges::all_of(OperandTypes(visit), is_small) &&
            std::ranges::all_of(ResultsOf(visit), is_small, &Value::type));
  }

  // Runs the op's own step, so that its results are those that it would give in a call.
  void Fold(const Visit& visit) {
    absl::InlinedVector<const void*, 8> tensors;
    for (const uint32_t operand : visit.operands) tensors.push_back(RootOf(operand).elements);
    const bool is_view = plans_[visit.index].op->def->is_view;
    for (Value& result : ResultsOf(visit).first(is_view ? 0 : visit.core.result_count())) {
      CheckSize(result.type.bytes());
      folded_bytes_ += result.type.bytes();
      result.folded.resize(result.type.bytes());
      result.is_known = true;
      tensors.push_back(result.elements = result.folded.data());
    }
    const Step step = MakeStep(visit);
    CheckSize(step.scratch_bytes);
    step.RunOnce(tensors);
  }

  // What is folded goes among the constants, unless it leaves the sequence, which may outlive the
  // schedule. A step then copies it.
  void PlaceConstants() {
    for (const CoreSequence::Output& output : sequence_.outputs)
      RootOf(output.value).is_read_by_step = false;
    std::vector<std::pair<Value*, uintptr_t>> addresses;
    for (Value& value : values_) {
      const void* elements = value.constant;
      if (!value.folded.empty() && value.is_read_by_step)
        elements = schedule_.known.emplace_back(std::move(value.folded)).data();
      if (elements != nullptr)
        addresses.emplace_back(&value, reinterpret_cast<uintptr_t>(elements));
    }
    uintptr_t lowest = UINTPTR_MAX;
    for (const auto& [value, address] : addresses) lowest = std::min(lowest, address);
    for (const auto& [value, address] : addresses)
      value->place = Place{Schedule::kConstants, address - lowest};
    schedule_.constants = internal::SlotToAddress<std::byte>(lowest);
  }

  void PlaceOutputs() {
    for (const auto [value, returned_as] : sequence_.outputs) {
      const TensorType& type = values_[value].type;
      const auto index = static_cast<uint32_t>(schedule_.outputs.size());
      Value& root = RootOf(value);
      if (!root.place && type.elements() != 0) {
        root.place = Place{schedule_.block_count(), 0};
        schedule_.owned.push_back({type.bytes(), index});
        if (!root.folded.empty()) AddCopyOfFolded(root);
      }
      const Place place = root.place.value_or(Place());
      if (place.block >= schedule_.first_owned() && returned_as != CoreSequence::kNotReturned)
        schedule_.owned[place.block - schedule_.first_owned()].output = index;
      schedule_.outputs.push_back(
          {type.dtype, returned_as, static_cast<size_t>(type.elements()), place, Shape(type.dims)});
    }
  }

  void AddCopyOfFolded(Value& value) {
    Append(Step::Of([bytes = std::move(value.folded)](const StepCall& call) {
      std::memcpy(call.data(0), bytes.data(), bytes.size());
    }));
    schedule_.places.push_back(*value.place);
  }

  // Its places come next.
  void Append(Step step) {
    first_places_.push_back(schedule_.places.size());
    schedule_.steps.push_back({step.run, step.state.get(), nullptr});
    schedule_.states.push_back(std::move(step.state));
  }

  void Occupy(const Visit& visit) {
    const Plan& plan = plans_[visit.index];
    if (!plan.has_step || plan.op->def->is_view) return;
    for (Value& result : ResultsOf(visit)) {
      result.holds_arena = !result.place && result.type.elements() != 0;
      if (result.holds_arena) result.offset = arena_.Take(result.type.bytes());
    }
  }

  void Vacate(const Visit& visit) {
    const auto end = [&](Value& root) {
      if (root.last_op == visit.index && std::exchange(root.holds_arena, false))
        arena_.Give(root.offset, root.type.bytes());
    };
    for (const uint32_t operand : visit.operands) end(RootOf(operand));
    std::ranges::for_each(ResultsOf(visit), end);
  }

  void PlaceResults(const Visit& visit) {
    Occupy(visit);
    Vacate(visit);
  }

  // With `bytes` more.
  void CheckSize(size_t bytes = 0) const {
    const auto add = [&](size_t more) {
      if (__builtin_add_overflow(bytes, more, &bytes)) bytes = SIZE_MAX;
    };
    add(folded_bytes_);
    add(arena_.size());
    for (const Schedule::Owned& owned : schedule_.owned) add(owned.bytes);
    if (bytes <= byte_limit_) return;
    throw StatusError({StatusCode::kResourceExhausted,
                       absl::StrCat("the tensors need ", bytes,
                                    " bytes, and the limit for a call is ", byte_limit_)});
  }

  Step MakeStep(const Visit& visit) {
    const TensorTypes results = ResultTypes(visit);
    constants_.clear();
    for (const uint32_t operand : visit.operands) constants_.push_back(RootOf(operand).constant);
    const Problem problem = {*plans_[visit.index].op, OperandTypes(visit), results, constants_,
                             threads_};
    std::optional<Step> step =
        visit.core.backend == Backend::kCpu ? MakeCpuStep(problem) : std::nullopt;
    return step ? *std::move(step) : MakeReferenceStep(problem);
  }

  void AddStep(const Visit& visit) {
    Occupy(visit);
    if (plans_[visit.index].has_step) {
      Step step = MakeStep(visit);
      const size_t scratch_bytes = step.scratch_bytes;
      Append(std::move(step));
      const auto add_place = [&](const Value& root) {
        schedule_.places.push_back(root.place.value_or(Place{Schedule::kArena, root.offset}));
      };
      for (const uint32_t operand : visit.operands) add_place(RootOf(operand));
      std::ranges::for_each(ResultsOf(visit), add_place);
      const size_t scratch = scratch_bytes != 0 ? arena_.Take(scratch_bytes) : 0;
      if (scratch_bytes != 0) arena_.Give(scratch, scratch_bytes);
      schedule_.places.push_back({Schedule::kArena, scratch});
    }
    Vacate(visit);
  }

  const CoreSequence& sequence_;
  Schedule& schedule_;
  const int threads_;
  const size_t byte_limit_;
  std::vector<Plan> plans_;  // By op.
  std::deque<Op> bound_ops_;
  std::vector<bool> is_needed_;  // By value.
  std::vector<Value> values_;
  size_t folded_bytes_ = 0;
  ArenaLayout arena_;
  std::vector<size_t> first_places_;  // By step.
  std::vector<TensorType> operand_types_;
  std::vector<const void*> constants_;
};

}  // namespace

Schedule::Schedule(const CoreSequence& sequence, std::span<const ConstantView> given_inputs,
                   int threads, size_t byte_limit) {
  ScheduleBuilder(sequence, *this, threads, byte_limit).Run(given_inputs);
}

}  // namespace weft::tensor
