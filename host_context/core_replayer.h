#ifndef WEFT_HOST_CONTEXT_CORE_REPLAYER_H_
#define WEFT_HOST_CONTEXT_CORE_REPLAYER_H_

#include <span>
#include <utility>

#include "weft/host_context/sequence.h"

namespace weft {

// What CoreOpState::NewReplayer gives.
class CoreReplayer : public Replayer {
 public:
  explicit CoreReplayer(CoreSequence sequence) : sequence(std::move(sequence)) {}

  // For a sequence that is a whole function, which then needs no frame and no async values. Each
  // output is returned once. `results` are as Function::CallWithTensors has them, and overlap
  // nothing. Returns false, with none of them set, if the function must be called as usual.
  virtual bool RunAsFunction(const WeftContext& context, std::span<const Tensor* const> inputs,
                             std::span<Tensor> results) noexcept = 0;

  const CoreSequence sequence;
};

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_CORE_REPLAYER_H_
