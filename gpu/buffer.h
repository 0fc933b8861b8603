// Device memory, with the work that last touched it.
#ifndef WEFT_GPU_BUFFER_H_
#define WEFT_GPU_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "weft/gpu/order_lock.h"
#include "weft/gpu/queue.h"
#include "weft/gpu_values.h"

namespace weft::gpu {

class Capture;
struct FreeList;

extern const WeftGpuApi kApi;

// The uses outlast a tensor: whoever takes the memory next is ordered after them, as any writer is.
// So it can be freed at once, from any thread. The uses and their methods need order_lock.
struct Buffer : WeftGpuObject {
  enum class Kind : uint8_t {
    kOwn,
    kForeign,
    kForeignWritable,
    // Each device has one of these two. They have no memory, and are never destroyed.
    kEmpty,
    kBlank,  // Of a tensor that nothing has written.
  };

  Buffer(Kind kind, int device, void (*destroy)(WeftGpuObject*))
      : WeftGpuObject{1, device, &kApi, destroy}, kind(kind) {}

  // Throws StatusError if the tensor is not set.
  static Buffer& Of(const DeviceTensor& tensor) { return static_cast<Buffer&>(*tensor.buffer()); }

  bool has_memory() const { return kind < Kind::kEmpty; }
  // Whether a writer uses this memory, rather than a copy. `is_sole` is as OpOperands::IsSole says.
  bool IsWrittenInPlace(bool is_sole) const {
    return kind == Kind::kForeignWritable || (kind == Kind::kOwn && is_sole);
  }
  // Throws StatusError for a blank.
  void CheckWritten() const {
    if (kind == Kind::kBlank) [[unlikely]]
      ThrowBlank();
  }

  // Whether a use that conflicts with a new one on `queue` is still being queued by another thread.
  bool IsUnsettled(const Queue* queue, bool writes) const {
    const auto is_open = [queue](Point use) {
      return use.queue != queue && use.queue != nullptr && !use.queue->HasQueued(use.ticket);
    };
    if (is_open(written)) return true;
    if (!writes) return false;
    for (const Point use : reads) {
      if (is_open(use)) return true;
    }
    return false;
  }
  // Waits until there is none, with `lock` released meanwhile. Throws StatusError if that is long.
  void Settle(const Queue* queue, bool writes, OrderLock& lock) const;

  // Whether `queue` could write it with no wait.
  bool IsFreeFor(const Queue& queue) const {
    if (!queue.Follows(written) || !foreign_uses.empty()) return false;
    for (const Point use : reads) {
      if (!queue.Follows(use)) return false;
    }
    return true;
  }

  // Orders the turn that ends at `here` after the settled uses that conflict with it, and adds it.
  [[gnu::always_inline]] void Use(Point here, bool writes) {
    Queue& queue = *here.queue;
    if (!foreign_uses.empty()) [[unlikely]]
      FollowForeignUses(queue);
    queue.Follow(written);
    if (!writes) return AddRead(here);
    for (const Point use : reads) queue.Follow(use);
    reads.erase(reads.begin(), reads.end());
    if (!foreign_uses.empty()) [[unlikely]]
      foreign_uses.clear();
    if (written != here) queue.CountWrite();
    written = here;
  }
  // Adds what is queued on one of the embedder's streams now.
  void AddForeignUse(std::shared_ptr<Event> event);

  const Kind kind;
  const Capture* capture = nullptr;  // Of a stand-in, which only that capture's work may use.
  CUdeviceptr address = 0;           // Of the tensor.

  Point written;
  absl::InlinedVector<Point, 2> reads;  // Since then: the last on each queue.
  std::vector<std::shared_ptr<Event>> foreign_uses;

  // Of a pool's block.
  CUdeviceptr start = 0;
  FreeList* free_list = nullptr;
  Buffer* next_free = nullptr;

  std::shared_ptr<void> foreign_owner;

 private:
  [[noreturn]] static void ThrowBlank();
  void FollowForeignUses(Queue& queue);
  void ForgetEndedForeignUses();
  void AddRead(Point here) {
    for (Point& use : reads) {
      if (use.queue == here.queue) return void(use.ticket = here.ticket);
    }
    reads.emplace_back(here.queue, here.ticket);
  }
};

using BufferRef = internal::GpuRef<Buffer>;

}  // namespace weft::gpu

#endif  // WEFT_GPU_BUFFER_H_
