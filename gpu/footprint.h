#ifndef WEFT_GPU_FOOTPRINT_H_
#define WEFT_GPU_FOOTPRINT_H_

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "weft/gpu/queue.h"
#include "weft/gpu_values.h"

namespace weft::gpu {

// What a run or a capture has queued, and what must last until the GPUs have done that. The
// methods need order_lock; destroy it without.
class Footprint {
 public:
  void AddTurn(Point turn) {
    for (Point& last : last_turns) {
      if (last.queue == turn.queue) return void(last.ticket = turn.ticket);
    }
    AddQueue(turn.queue, turn.ticket);
  }

  // For modules and the embedder's memory.
  void Hold(WeftGpuObject& object) {
    if (&object != last_held_) HoldAnother(object);
  }

  absl::InlinedVector<Point, 4> last_turns;  // One for each queue.
  absl::flat_hash_map<WeftGpuObject*, internal::GpuRef<>> held;

 private:
  [[gnu::noinline]] void AddQueue(Queue* queue, Ticket ticket) {
    last_turns.push_back({queue, ticket});
  }
  [[gnu::noinline]] void HoldAnother(WeftGpuObject& object) {
    internal::GpuRef<>& reference = held[&object];
    if (!reference) reference = internal::GpuRef<>::Share(&object);
    last_held_ = &object;
  }

  const WeftGpuObject* last_held_ = nullptr;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_FOOTPRINT_H_
