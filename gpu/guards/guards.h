// The part of KernelRunner that needs the GPU layer's state, and so is in the runtime's library.
#ifndef WEFT_GPU_GUARDS_GUARDS_H_
#define WEFT_GPU_GUARDS_GUARDS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "weft/abi.h"
#include "weft/async_value.h"
#include "weft/status.h"

namespace weft::gpu {

// Catches what one run at a time does wrong on the GPUs. It needs none, and starts none.
class WEFT_EXPORT Guards {
 public:
  // On each side of a block.
  static constexpr size_t kGuardBytes = 4096;
  // What a block starts with: NaN in every float type, and -1 in every signed integer.
  static constexpr uint8_t kPoison = 0xFF;

  enum class Mode : uint8_t { kFaultsAndOverruns, kFaults };

  Guards();

  // A request is watched if it has this resource.
  static std::string_view ResourceName();
  AsyncValue Resource() const;

  // Forgets earlier runs.
  void Begin(Mode mode) const;

  // The next two are for when the runs since Begin() have finished.
  // The fault of a GPU that was healthy then, or success.
  Status NewFault() const;
  // OUT_OF_RANGE, with a message such as "wrote outside result 0...", if a guard has changed. It
  // blocks, and then lets go of the blocks.
  Status Overruns(std::span<const AsyncValue> results) const;

 private:
  class Hook;

  std::shared_ptr<Hook> hook_;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_GUARDS_GUARDS_H_
