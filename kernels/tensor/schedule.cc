#include "weft/kernels/tensor/schedule.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "weft/kernels/tensor/arena_layout.h"
#include "weft/kernels/tensor/core_op.h"

namespace weft::tensor {
namespace {

class ScheduleBuilder {
 public:
  ScheduleBuilder(const CoreSequence& sequence, Schedule& schedule, int threads)
      : sequence_(sequence), schedule_(schedule), threads_(threads) {}

  void Run(size_t byte_limit) {
    for (const TensorType& type : schedule_.inputs) {
      const Place place = {Schedule::kFirstInput + values_.size(), 0};
      AddValue(type).place = place;
    }
    ForEachOp(&ScheduleBuilder::Infer);
    PlaceConstants();
    PlaceOutputs();
    // Before any step is made, since making one for an absurd size might take as much.
    ForEachOp(&ScheduleBuilder::PlaceResults);
    CheckSize(byte_limit);
    arena_ = {};
    ForEachOp(&ScheduleBuilder::AddStep);
    CheckSize(byte_limit);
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
    std::optional<Place> place;  // Nothing if it is in the arena.
    size_t offset = 0;           // There.
    bool holds_arena = false;
  };

  struct Visit {
    uint32_t index;
    const CoreOp& op;
    std::span<const uint32_t> operands;
    uint32_t first_result;

    bool computes() const { return op.op && !op.op->def->is_view; }
  };

  void ForEachOp(void (ScheduleBuilder::*visit)(const Visit&)) {
    std::span<const uint32_t> operands = sequence_.operands;
    uint32_t first_result = sequence_.input_count;
    for (uint32_t index = 0; index < sequence_.ops.size(); ++index) {
      const auto [state, operand_count] = sequence_.ops[index];
      const auto& op = static_cast<const CoreOp&>(*state);
      try {
        (this->*visit)({index, op, operands.first(operand_count), first_result});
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
    return std::span(values_).subspan(visit.first_result, visit.op.result_count());
  }
  std::span<const TensorType> OperandTypes(const Visit& visit) {
    operand_types_.clear();
    for (const uint32_t operand : visit.operands) operand_types_.push_back(values_[operand].type);
    return operand_types_;
  }

  void Infer(const Visit& visit) {
    if (!visit.op.op) {
      if (!visit.operands.empty())
        throw StatusError({StatusCode::kInvalidArgument, "it takes no operands"});
      AddValue(visit.op.type).constant = visit.op.elements;
      return;
    }
    TensorTypes types = *InferTypes(*visit.op.op, OperandTypes(visit));
    for (TensorType& type : types) AddValue(std::move(type)).last_op = visit.index;
    if (!visit.computes()) values_.back().root = values_[visit.operands[0]].root;
    for (const uint32_t operand : visit.operands) RootOf(operand).last_op = visit.index;
  }

  void PlaceConstants() {
    const auto address = [](const Value& value) {
      return reinterpret_cast<uintptr_t>(value.constant);
    };
    uintptr_t lowest = UINTPTR_MAX;
    for (const Value& value : values_) {
      if (value.constant != nullptr) lowest = std::min(lowest, address(value));
    }
    for (Value& value : values_) {
      if (value.constant != nullptr)
        value.place = Place{Schedule::kConstants, address(value) - lowest};
    }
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
      }
      const Place place = root.place.value_or(Place());
      if (place.block >= schedule_.first_owned() && returned_as != CoreSequence::kNotReturned)
        schedule_.owned[place.block - schedule_.first_owned()].output = index;
      schedule_.outputs.push_back(
          {type.dtype, returned_as, static_cast<size_t>(type.elements()), place, Shape(type.dims)});
    }
  }

  void Occupy(const Visit& visit) {
    for (Value& result : ResultsOf(visit)) {
      result.holds_arena = visit.computes() && !result.place && result.type.elements() != 0;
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

  void CheckSize(size_t byte_limit) const {
    size_t bytes = arena_.size();
    for (const Schedule::Owned& owned : schedule_.owned) {
      if (__builtin_add_overflow(bytes, owned.bytes, &bytes)) bytes = SIZE_MAX;
    }
    if (bytes <= byte_limit) return;
    throw StatusError({StatusCode::kResourceExhausted,
                       absl::StrCat("the tensors need ", bytes,
                                    " bytes, and the limit for a call is ", byte_limit)});
  }

  Step MakeStep(const Visit& visit) {
    TensorTypes results;
    for (const Value& result : ResultsOf(visit)) results.push_back(result.type);
    constants_.clear();
    for (const uint32_t operand : visit.operands) constants_.push_back(RootOf(operand).constant);
    const Problem problem = {*visit.op.op, OperandTypes(visit), results, constants_, threads_};
    std::optional<Step> step =
        visit.op.backend == Backend::kCpu ? MakeCpuStep(problem) : std::nullopt;
    return step ? *std::move(step) : MakeReferenceStep(problem);
  }

  void AddStep(const Visit& visit) {
    Occupy(visit);
    const auto has_elements = [](const Value& value) { return value.type.elements() != 0; };
    if (visit.computes() && std::ranges::any_of(ResultsOf(visit), has_elements)) {
      Step step = MakeStep(visit);
      first_places_.push_back(schedule_.places.size());
      const auto add_place = [&](const Value& root) {
        schedule_.places.push_back(root.place.value_or(Place{Schedule::kArena, root.offset}));
      };
      for (const uint32_t operand : visit.operands) add_place(RootOf(operand));
      std::ranges::for_each(ResultsOf(visit), add_place);
      const size_t scratch = step.scratch_bytes != 0 ? arena_.Take(step.scratch_bytes) : 0;
      if (step.scratch_bytes != 0) arena_.Give(scratch, step.scratch_bytes);
      schedule_.places.push_back({Schedule::kArena, scratch});
      schedule_.steps.push_back({step.run, step.state.get(), nullptr});
      schedule_.states.push_back(std::move(step.state));
    }
    Vacate(visit);
  }

  const CoreSequence& sequence_;
  Schedule& schedule_;
  const int threads_;
  std::vector<Value> values_;
  ArenaLayout arena_;
  std::vector<size_t> first_places_;  // By step.
  std::vector<TensorType> operand_types_;
  std::vector<const void*> constants_;
};

}  // namespace

Schedule::Schedule(const CoreSequence& sequence, std::vector<TensorType> input_types, int threads,
                   size_t byte_limit)
    : inputs(std::move(input_types)) {
  ScheduleBuilder(sequence, *this, threads).Run(byte_limit);
}

}  // namespace weft::tensor
