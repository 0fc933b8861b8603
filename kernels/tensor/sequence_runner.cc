#include "weft/kernels/tensor/sequence_runner.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "weft/host_context/run.h"
#include "weft/host_context/value.h"
#include "weft/kernels/tensor/arena_layout.h"
#include "weft/kernels/tensor/small_memory.h"

namespace weft::tensor {
namespace {

using internal::ObjectOf;
using internal::SlotToAddress;

constexpr size_t kMaxSchedules = 32;
constexpr size_t kStackArenaBytes = 8192;

[[gnu::always_inline]] inline bool HasType(const Tensor& tensor, DType dtype,
                                           std::span<const int64_t> wanted) {
  const std::span extents = tensor.shape().extents();
  if (tensor.dtype() != dtype || extents.size() != wanted.size()) return false;
  for (size_t i = 0; i < extents.size(); ++i) {
    if (extents[i] != wanted[i]) return false;
  }
  return true;
}

[[gnu::always_inline]] inline bool Fits(const TensorType& type, const Tensor& tensor) {
  return HasType(tensor, type.dtype, type.dims) &&
         (tensor.data() != nullptr || type.elements() == 0);
}

[[gnu::always_inline]] inline bool Fits(const Schedule& schedule, auto input) {
  for (size_t i = 0; i < schedule.inputs.size(); ++i) {
    if (!Fits(schedule.inputs[i], input(i))) return false;
  }
  for (const auto& [index, bytes] : schedule.keys) {
    if (!std::equal(bytes.begin(), bytes.end(), static_cast<const std::byte*>(input(index).data())))
      return false;
  }
  return true;
}

TensorType TypeOfInput(const Tensor& tensor) {
  const std::span extents = tensor.shape().extents();
  TensorType type = {tensor.dtype(), Dims(extents.begin(), extents.end())};
  if (tensor.dtype() == WEFT_DTYPE_STRING || !Fits(type, tensor))
    throw StatusError(
        {StatusCode::kInvalidArgument, "an operand holds strings, or has been moved from"});
  return type;
}

bool Suits(const Tensor& destination, const Schedule::Output& output) {
  return destination.size() != 0 && HasType(destination, output.dtype, output.shape.extents());
}

std::shared_ptr<void> NewMemory(const WeftContext& context, const Schedule::Output& output,
                                size_t bytes) {
  if (bytes > kMostSmallBytes)
    return Tensor::Allocate(ExecutionContext(context), output.dtype, output.shape)->storage();
  return NewSmallMemory(bytes);
}

Tensor AsTensor(const Schedule::Output& output, std::shared_ptr<void> memory) {
  return Tensor::WrapUnchecked(output.dtype, output.shape, output.size, std::move(memory));
}

WeftSlot AsValue(const Schedule::Output& output, std::shared_ptr<void> memory) {
  WeftValue* value = internal::CheckAllocated(NewValue(TypeOf<Tensor>()));
  new (ObjectOf<Tensor>(value)) Tensor(AsTensor(output, std::move(memory)));
  value->state = WEFT_VALUE_READY;
  return internal::AddressToSlot(value);
}

// For an output that is empty, or a view of an input, a constant or one of `outputs`.
std::shared_ptr<void> SharedMemory(const Schedule& schedule, const Schedule::Output& output,
                                   const OpOperands& inputs, std::span<const WeftSlot> outputs) {
  const auto [block, offset] = output.place;
  if (output.size == 0) return nullptr;
  if (block == Schedule::kConstants)
    return {inputs.context().run->owner().shared_from_this(), schedule.constants + offset};
  if (block < schedule.first_owned())
    return inputs.Get<Tensor>(block - Schedule::kFirstInput).storage();
  const uint32_t owner = schedule.owned[block - schedule.first_owned()].output;
  return ObjectOf<Tensor>(SlotToAddress<WeftValue>(outputs[owner]))->storage();
}

}  // namespace

std::shared_ptr<const Schedule> SequenceRunner::FindOrMake(
    const WeftContext& context, absl::FunctionRef<const Tensor&(size_t)> input) {
  std::unique_lock lock(mutex_);
  const auto found =
      std::ranges::find_if(others_, [&](const auto& other) { return Fits(*other, input); });
  if (found != others_.end()) {
    others_.splice(others_.begin(), others_, found);
    return *found;
  }
  lock.unlock();

  std::vector<ConstantView> inputs;
  for (size_t i = 0; i < sequence.input_count; ++i)
    inputs.push_back({TypeOfInput(input(i)), input(i).data()});
  const Host& host = context.run->host();
  auto made = std::make_unique<const Schedule>(sequence, inputs, host.scheduler().threads(),
                                               host.memory_per_call());
  if (const Schedule* none = nullptr; first_.compare_exchange_strong(none, made.get()))
    return {std::shared_ptr<void>(), made.release()};
  std::list<std::shared_ptr<const Schedule>> entries = {std::move(made)};
  lock.lock();
  others_.splice(others_.begin(), entries);
  if (others_.size() > kMaxSchedules) others_.pop_back();
  return others_.front();
}

ArenaPool& SequenceRunner::Arenas(const WeftContext& context) {
  if (arenas_ == nullptr) {
    arenas_ = &ExecutionContext(context).GetOrCreateResource<ArenaPool>("\x02weft_tensor.arenas",
                                                                        Scope::kProgram);
  }
  return *arenas_;
}

bool SequenceRunner::Execute(const WeftContext& context, auto input, const auto& place_outputs) {
  std::shared_ptr<const Schedule> kept;
  const Schedule* schedule = first_.load(std::memory_order_acquire);
  if (schedule == nullptr || !Fits(*schedule, input)) [[unlikely]] {
    kept = FindOrMake(context, input);
    schedule = kept.get();
  }

  // The table of the call's blocks comes after its arena.
  const size_t bytes = schedule->arena_bytes + (schedule->block_count() * sizeof(std::byte*));
  alignas(kArenaAlignment) std::array<std::byte, kStackArenaBytes> small_arena;
  std::optional<ArenaPool::Lease> lease;
  std::byte* const arena = bytes <= small_arena.size()
                               ? small_arena.data()
                               : lease.emplace(Arenas(context), bytes).get();
  auto** const blocks = reinterpret_cast<std::byte**>(arena + schedule->arena_bytes);
  blocks[Schedule::kArena] = arena;
  blocks[Schedule::kConstants] = schedule->constants;
  for (size_t i = 0; i < sequence.input_count; ++i)
    blocks[Schedule::kFirstInput + i] = static_cast<std::byte*>(input(i).data());
  if (!place_outputs(*schedule, blocks + schedule->first_owned())) return false;

  StepCall call(blocks, context.run);
  for (const Schedule::PlacedStep& step : schedule->steps) {
    if (__atomic_load_n(&context.run->stop, __ATOMIC_RELAXED) != 0) [[unlikely]]
      call.CheckCancelled();
    call.places = step.places;
    step.run(step.state, call);
  }
  return true;
}

void SequenceRunner::Run(const OpOperands& inputs, std::span<const Tensor> destinations,
                         std::span<WeftSlot> outputs) {
  const auto place_outputs = [&](const Schedule& schedule, std::byte** blocks) {
    for (const auto [bytes, index] : schedule.owned) {
      const Schedule::Output& output = schedule.outputs[index];
      const bool is_wanted = output.returned_as < destinations.size() &&
                             Suits(destinations[output.returned_as], output);
      std::shared_ptr<void> memory = is_wanted ? destinations[output.returned_as].storage()
                                               : NewMemory(inputs.context(), output, bytes);
      *blocks++ = static_cast<std::byte*>(memory.get());
      outputs[index] = AsValue(output, std::move(memory));
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Schedule::Output& output = schedule.outputs[index];
      if (outputs[index] == 0)
        outputs[index] = AsValue(output, SharedMemory(schedule, output, inputs, outputs));
    }
    return true;
  };
  std::ranges::fill(outputs, 0);
  try {
    Execute(
        inputs.context(), [&](size_t i) -> const Tensor& { return inputs.Get<Tensor>(i); },
        place_outputs);
  } catch (...) {
    for (const WeftSlot output : outputs) AsyncValue::Adopt(SlotToAddress<WeftValue>(output));
    throw;
  }
}

bool SequenceRunner::Replay(SequenceCall& call, std::span<WeftSlot> outputs) noexcept {
  try {
    Run(OpOperands(call.inputs, call.frame), call.destinations, outputs);
    return true;
  } catch (...) {
    return false;
  }
}

bool SequenceRunner::RunAsFunction(const WeftContext& context,
                                   std::span<const Tensor* const> inputs,
                                   std::span<Tensor> results) noexcept {
  uint64_t were_set = 0;  // A bit for each result.
  // Copying the span whole would wait for the two stores that passed it.
  const auto place_outputs = [&, first = results.data(), count = results.size()](
                                 const Schedule& schedule, std::byte** blocks) {
    if (schedule.owned.size() != count || count > 64) return false;
    for (const auto [bytes, index] : schedule.owned) {
      const Schedule::Output& output = schedule.outputs[index];
      Tensor& result = first[output.returned_as];
      if (result.size() == 0) {
        result = AsTensor(output, NewMemory(context, output, bytes));
        were_set |= uint64_t{1} << output.returned_as;
      } else if (!Suits(result, output)) {
        return false;
      }
      *blocks++ = static_cast<std::byte*>(result.data());
    }
    return true;
  };
  try {
    if (Execute(
            context, [tensors = inputs.data()](size_t i) -> const Tensor& { return *tensors[i]; },
            place_outputs))
      return true;
  } catch (...) {  // NOLINT(bugprone-empty-catch): the usual call meets it again, and reports it.
  }
  for (; were_set != 0; were_set &= were_set - 1) results[std::countr_zero(were_set)] = {};
  return false;
}

}  // namespace weft::tensor
