// CUDA streams that number their work, and wait for each other only where they must.
#ifndef WEFT_GPU_QUEUE_H_
#define WEFT_GPU_QUEUE_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "weft/gpu/context.h"

namespace weft::gpu {

class Queue;

// Numbers the turns on a queue, from 1.
using Ticket = uint64_t;

// The end of a turn. With no queue, it is a time long past.
struct Point {
  friend bool operator==(Point, Point) = default;

  Queue* queue = nullptr;
  Ticket ticket = 0;
};

// An event that completes once a queue has passed `ticket`.
struct Mark {
  Ticket ticket = 0;
  std::shared_ptr<Event> event;
};

// A stream on which one thread at a time takes a turn to queue work. Unless a method says
// otherwise, it needs order_lock and may throw StatusError.
class Queue {
 public:
  enum class Role : uint8_t {
    kGeneral,
    kReserved,  // For one kind of work, so no op continues it.
  };

  // Queues that may wait for each other need different values of `id`, which should be small.
  Queue(Context& context, uint32_t id, uint32_t number, Role role = Role::kGeneral);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  // These need no lock.
  Context& context() const { return context_; }
  CUstream stream() const { return stream_; }
  uint32_t number() const { return number_; }  // Among its device's, for traces.
  Role role() const { return role_; }
  // Whether the host has queued all of that turn's work.
  bool HasQueued(Ticket ticket) const { return queued_.load(std::memory_order_acquire) >= ticket; }
  // Whether the GPU is known to have done it.
  bool HasPassed(Ticket ticket) const { return passed_.load(std::memory_order_acquire) >= ticket; }
  void NotePassed(Ticket ticket);

  Ticket last() const { return last_; }
  bool in_turn() const { return !HasQueued(last_); }

  // If no later turn needs just the work so far, `is_only_follower` spares recording a mark for it.
  Point BeginTurn(bool is_only_follower) {
    if (!(is_only_follower && last_writes_ == 1) && !HasPassed(last_)) MarkFor(last_);
    last_writes_ = 0;
    return {this, ++last_};
  }
  void CountWrite() { ++last_writes_; }
  // Needs no lock.
  void EndTurn(Ticket ticket) { queued_.store(ticket, std::memory_order_release); }

  // Whether work queued from now on comes after `point`.
  bool Follows(Point point) const {
    return point.queue == this || point.queue == nullptr || point.queue->HasPassed(point.ticket) ||
           (point.queue->id_ < followed_.size() && followed_[point.queue->id_] >= point.ticket);
  }
  // Makes that so. The turn must have been queued.
  void Follow(Point point) {
    if (!Follows(point)) WaitFor(point);
  }
  void WaitFor(const Event& event);

  // The earliest mark that covers a turn that has been queued. Records one if there is none.
  const Mark& MarkFor(Ticket ticket);

 private:
  // A turn that is older than all of these gets a later mark, which only makes its waiter late.
  static constexpr size_t kKeptMarks = 16;

  void WaitFor(Point point);

  Context& context_;
  const uint32_t id_;
  const uint32_t number_;
  const Role role_;
  CUstream stream_ = nullptr;

  Ticket last_ = 0;
  uint32_t last_writes_ = 0;  // Buffers that the last turn wrote.
  std::atomic<Ticket> queued_ = 0;
  std::atomic<Ticket> passed_ = 0;
  std::vector<Ticket> followed_;  // By the other queue's id.
  std::array<Mark, kKeptMarks> marks_;
  size_t marks_made_ = 0;
};

// Gives a queue to work that continues none. Needs order_lock.
class QueuePool {
 public:
  virtual ~QueuePool() = default;

  // A queue that is not in a turn: an idle or new one if that is allowed. `own` has the queues that
  // the work's run has used, on any device. Throws StatusError.
  Queue& Choose(std::span<const Point> own);
  // The same, but one of `own` if it can be.
  Queue& ChooseOwn(std::span<const Point> own);

  std::span<const std::unique_ptr<Queue>> queues() const { return queues_; }

 protected:
  virtual std::unique_ptr<Queue> NewQueue(uint32_t number) = 0;

 private:
  std::vector<std::unique_ptr<Queue>> queues_;
  size_t next_shared_ = 0;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_QUEUE_H_
