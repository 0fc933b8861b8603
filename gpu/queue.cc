#include "weft/gpu/queue.h"

#include <algorithm>

namespace weft::gpu {
namespace {

// By default a GPU takes work from 8 connections, so one run gains nothing from more streams.
constexpr ptrdiff_t kQueuesPerRun = 8;
// Past this many, runs share streams, and may wait for each other's work.
constexpr size_t kQueuesPerDevice = 32;

bool Has(std::span<const Point> turns, const Queue& queue) {
  return std::ranges::count(turns, &queue, &Point::queue) != 0;
}

}  // namespace

Queue::Queue(Context& context, uint32_t id, uint32_t number, Role role)
    : context_(context), id_(id), number_(number), role_(role) {
  const CurrentContext current(context);
  const OutsideCapture outside;
  context.Check(driver.cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
}

Queue::~Queue() {
  const CurrentContext current(context_);
  driver.cuStreamDestroy(stream_);
}

void Queue::NotePassed(Ticket ticket) {
  for (Ticket known = passed_.load();
       known < ticket && !passed_.compare_exchange_weak(known, ticket);) {
  }
}

void Queue::WaitFor(const Event& event) {
  const CurrentContext current(context_);
  context_.Check(driver.cuStreamWaitEvent(stream_, event.handle(), CU_EVENT_WAIT_DEFAULT),
                 "cuStreamWaitEvent");
}

void Queue::WaitFor(Point point) {
  Queue& other = *point.queue;
  const Mark& mark = other.MarkFor(point.ticket);
  if (&other.context_ != &context_) context_.DependOn(mark.event);
  if (other.id_ >= followed_.size()) followed_.resize(other.id_ + 1);
  WaitFor(*mark.event);
  followed_[other.id_] = mark.ticket;
}

const Mark& Queue::MarkFor(Ticket ticket) {
  const Mark* earliest = nullptr;
  for (size_t age = 1; age <= std::min(marks_made_, kKeptMarks); ++age) {
    const Mark& mark = marks_[(marks_made_ - age) % kKeptMarks];
    if (mark.ticket < ticket) break;
    earliest = &mark;
  }
  if (earliest != nullptr) return *earliest;

  Mark& oldest = marks_[marks_made_ % kKeptMarks];
  if (oldest.event.use_count() != 1) {
    auto event = std::make_shared<Event>(context_);
    oldest = {0, std::move(event)};
  }
  const Ticket covered = queued_.load(std::memory_order_acquire);
  oldest.event->Record(stream_);
  oldest.ticket = covered;
  ++marks_made_;
  return oldest;
}

Queue& QueuePool::Choose(std::span<const Point> own) {
  const auto is_own = [&](const std::unique_ptr<Queue>& queue) { return Has(own, *queue); };
  for (const std::unique_ptr<Queue>& queue : queues_) {
    if (queue->HasPassed(queue->last())) return *queue;
  }
  const ptrdiff_t own_count = std::ranges::count_if(queues_, is_own);
  if (own_count >= kQueuesPerRun || queues_.size() >= kQueuesPerDevice) {
    for (size_t tried = 0; tried < queues_.size(); ++tried) {
      const std::unique_ptr<Queue>& queue = queues_[next_shared_++ % queues_.size()];
      if (!queue->in_turn() && (own_count == 0 || is_own(queue))) return *queue;
    }
  }
  // There are never more of these than threads that are in a turn at once.
  return *queues_.emplace_back(NewQueue(queues_.size()));
}

Queue& QueuePool::ChooseOwn(std::span<const Point> own) {
  for (const std::unique_ptr<Queue>& queue : queues_) {
    if (!queue->in_turn() && Has(own, *queue)) return *queue;
  }
  return Choose(own);
}

}  // namespace weft::gpu
