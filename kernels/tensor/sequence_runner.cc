#include "weft/kernels/tensor/sequence_runner.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "weft/host_context/run.h"
#include "weft/host_context/value.h"
#include "weft/kernels/tensor/arena_layout.h"

namespace weft::tensor {
namespace {

using internal::ObjectOf;
using internal::SlotToAddress;

constexpr size_t kMaxSchedules = 32;
constexpr size_t kStackArenaBytes = 8192;
// A result up to this size is one block from the heap, which the host's allocator does not see.
constexpr size_t kMostSmallBytes = 1024;

bool Fits(const TensorType& type, const Tensor& tensor) {
  const std::span extents = tensor.shape().extents();
  if (tensor.dtype() != type.dtype || extents.size() != type.rank()) return false;
  for (size_t i = 0; i < extents.size(); ++i) {
    if (extents[i] != type.dims[i]) return false;
  }
  return tensor.data() != nullptr || type.elements() == 0;
}

bool Fits(const Schedule& schedule, const OpOperands& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!Fits(schedule.inputs[i], inputs.Get<Tensor>(i))) return false;
  }
  return true;
}

std::vector<TensorType> TypesOf(const OpOperands& inputs) {
  std::vector<TensorType> types;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& tensor = inputs.Get<Tensor>(i);
    const std::span extents = tensor.shape().extents();
    types.push_back({tensor.dtype(), Dims(extents.begin(), extents.end())});
    if (tensor.dtype() == WEFT_DTYPE_STRING || !Fits(types.back(), tensor)) {
      throw StatusError({StatusCode::kInvalidArgument,
                         absl::StrCat("operand ", i, " holds strings, or has been moved from")});
    }
  }
  return types;
}

// The table of a call's blocks comes after its arena.
size_t BytesNeeded(const Schedule& schedule) {
  return schedule.arena_bytes + (schedule.block_count() * sizeof(std::byte*));
}

// One pass through a schedule.
class Pass {
 public:
  Pass(const Schedule& schedule, const OpOperands& inputs, std::span<WeftSlot> outputs,
       std::byte* arena)
      : schedule_(schedule),
        inputs_(inputs),
        outputs_(outputs),
        blocks_(reinterpret_cast<std::byte**>(arena + schedule.arena_bytes)) {
    blocks_[Schedule::kArena] = arena;
    blocks_[Schedule::kConstants] = schedule.constants;
    for (size_t i = 0; i < inputs.size(); ++i)
      blocks_[Schedule::kFirstInput + i] = static_cast<std::byte*>(Input(i).data());
    for (WeftSlot& output : outputs) output = 0;
  }
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass() {
    for (const WeftSlot output : outputs_) {
      if (output != 0) ReleaseValue(SlotToAddress<WeftValue>(output));
    }
  }

  void Run(std::span<const Tensor> destinations) {
    for (size_t i = 0; i < schedule_.owned.size(); ++i) {
      const auto [bytes, index] = schedule_.owned[i];
      const Schedule::Output& output = schedule_.outputs[index];
      std::shared_ptr<void> memory = MemoryFor(output, bytes, destinations);
      blocks_[schedule_.first_owned() + i] = static_cast<std::byte*>(memory.get());
      SetOutput(index, std::move(memory));
    }
    for (size_t index = 0; index < outputs_.size(); ++index) {
      if (outputs_[index] == 0) SetOutput(index, SharedMemoryFor(schedule_.outputs[index]));
    }

    WeftRun* const run = inputs_.context().run;
    StepCall call(blocks_, run);
    for (const Schedule::PlacedStep& step : schedule_.steps) {
      if (__atomic_load_n(&run->stop, __ATOMIC_RELAXED) != 0) [[unlikely]]
        call.CheckCancelled();
      call.places = step.places;
      step.run(step.state, call);
    }
    outputs_ = {};
  }

 private:
  const Tensor& Input(size_t index) const { return *ObjectOf<Tensor>(inputs_.handle(index)); }

  void SetOutput(size_t index, std::shared_ptr<void> memory) {
    const Schedule::Output& output = schedule_.outputs[index];
    WeftValue* value = internal::CheckAllocated(NewValue(TypeOf<Tensor>()));
    new (ObjectOf<Tensor>(value))
        Tensor(Tensor::WrapUnchecked(output.dtype, output.shape, output.size, std::move(memory)));
    value->state = WEFT_VALUE_READY;
    outputs_[index] = internal::AddressToSlot(value);
  }

  std::shared_ptr<void> MemoryFor(const Schedule::Output& output, size_t bytes,
                                  std::span<const Tensor> destinations) const {
    if (output.returned_as < destinations.size()) {
      const Tensor& destination = destinations[output.returned_as];
      if (destination.size() == output.size && destination.dtype() == output.dtype &&
          std::ranges::equal(destination.shape().extents(), output.shape.extents()))
        return destination.storage();
    }
    if (bytes <= kMostSmallBytes) {
      using Unit = std::max_align_t;
      // NOLINTNEXTLINE(*-avoid-c-arrays)
      return std::make_shared_for_overwrite<Unit[]>((bytes + sizeof(Unit) - 1) / sizeof(Unit));
    }
    return Tensor::Allocate(ExecutionContext(inputs_.context()), output.dtype, output.shape)
        ->storage();
  }

  // For an output that is a view of an input, a constant or another output.
  std::shared_ptr<void> SharedMemoryFor(const Schedule::Output& output) const {
    const auto [block, offset] = output.place;
    if (output.size == 0) return nullptr;
    if (block == Schedule::kConstants)
      return {inputs_.context().run->owner().shared_from_this(), schedule_.constants + offset};
    if (block < schedule_.first_owned()) return Input(block - Schedule::kFirstInput).storage();
    const uint32_t owner = schedule_.owned[block - schedule_.first_owned()].output;
    return ObjectOf<Tensor>(SlotToAddress<WeftValue>(outputs_[owner]))->storage();
  }

  const Schedule& schedule_;
  const OpOperands& inputs_;
  std::span<WeftSlot> outputs_;  // Empty once they are the caller's.
  std::byte** const blocks_;
};

}  // namespace

std::shared_ptr<const Schedule> SequenceRunner::FindOrMake(const OpOperands& inputs) {
  std::unique_lock lock(mutex_);
  const auto found =
      std::ranges::find_if(others_, [&](const auto& other) { return Fits(*other, inputs); });
  if (found != others_.end()) {
    others_.splice(others_.begin(), others_, found);
    return *found;
  }
  lock.unlock();

  const Host& host = inputs.context().run->host();
  auto made = std::make_unique<const Schedule>(sequence_, TypesOf(inputs),
                                               host.scheduler().threads(), host.memory_per_call());
  if (const Schedule* none = nullptr; first_.compare_exchange_strong(none, made.get()))
    return {std::shared_ptr<void>(), made.release()};
  std::list<std::shared_ptr<const Schedule>> entries = {std::move(made)};
  lock.lock();
  others_.splice(others_.begin(), entries);
  if (others_.size() > kMaxSchedules) others_.pop_back();
  return others_.front();
}

void SequenceRunner::RunInLargeArena(const Schedule& schedule, const OpOperands& inputs,
                                     std::span<const Tensor> destinations,
                                     std::span<WeftSlot> outputs) {
  ArenaPool* pool = arenas_.load();
  if (pool == nullptr) {
    arenas_ = pool =
        &ExecutionContext(inputs.context())
             .GetOrCreateResource<ArenaPool>("\x02weft_tensor.arenas", Scope::kProgram);
  }
  const ArenaPool::Lease arena(*pool, BytesNeeded(schedule));
  Pass(schedule, inputs, outputs, arena.get()).Run(destinations);
}

void SequenceRunner::Run(const OpOperands& inputs, std::span<const Tensor> destinations,
                         std::span<WeftSlot> outputs) {
  std::shared_ptr<const Schedule> kept;
  const Schedule* schedule = first_.load(std::memory_order_acquire);
  if (schedule == nullptr || !Fits(*schedule, inputs)) [[unlikely]] {
    kept = FindOrMake(inputs);
    schedule = kept.get();
  }
  if (BytesNeeded(*schedule) > kStackArenaBytes)
    return RunInLargeArena(*schedule, inputs, destinations, outputs);
  alignas(kArenaAlignment) std::array<std::byte, kStackArenaBytes> arena;
  Pass(*schedule, inputs, outputs, arena.data()).Run(destinations);
}

bool SequenceRunner::Replay(SequenceCall& call, std::span<WeftSlot> outputs) noexcept {
  try {
    Run(OpOperands(call.inputs, call.frame), call.destinations, outputs);
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace weft::tensor
