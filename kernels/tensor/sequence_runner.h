#ifndef WEFT_KERNELS_TENSOR_SEQUENCE_RUNNER_H_
#define WEFT_KERNELS_TENSOR_SEQUENCE_RUNNER_H_

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <span>

#include "weft/host_context/core_replayer.h"
#include "weft/host_context/op_operands.h"
#include "weft/kernels/tensor/arena_pool.h"
#include "weft/kernels/tensor/schedule.h"
#include "weft/tensor.h"

namespace weft::tensor {

// Runs a sequence of core ops, with a schedule for each set of input types and keys that it has met
// lately. Thread-safe.
class SequenceRunner final : public CoreReplayer {
 public:
  using CoreReplayer::CoreReplayer;
  ~SequenceRunner() override { delete first_.load(); }

  // Gives a reference to each output, or throws StatusError and gives none.
  void Run(const OpOperands& inputs, std::span<const Tensor> destinations,
           std::span<WeftSlot> outputs);

  // After a failure the ops run one by one, which finds the one at fault and spares the others.
  bool Replay(SequenceCall& call, std::span<WeftSlot> outputs) noexcept override;
  bool RunAsFunction(const WeftContext& context, std::span<const Tensor* const> inputs,
                     std::span<Tensor> results) noexcept override;

 private:
  // `input(i)` gives a tensor. `place_outputs(schedule, blocks)` sets the blocks that outputs own,
  // or returns false, and then so does this.
  bool Execute(const WeftContext& context, auto input, const auto& place_outputs);
  std::shared_ptr<const Schedule> FindOrMake(const WeftContext& context,
                                             absl::FunctionRef<const Tensor&(size_t)> input);
  ArenaPool& Arenas(const WeftContext& context);

  // Kept for good, so that static shapes need no lock and no count.
  std::atomic<const Schedule*> first_ = nullptr;
  std::atomic<ArenaPool*> arenas_ = nullptr;
  std::mutex mutex_;
  std::list<std::shared_ptr<const Schedule>> others_;  // The last used is first.
};

}  // namespace weft::tensor

#endif  // WEFT_KERNELS_TENSOR_SEQUENCE_RUNNER_H_
