#include "weft/host_context/value.h"

#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>

#include "weft/host_context/thread_state.h"
#include "weft/status.h"

namespace weft {
namespace {

// Callbacks nested deeper than this wait until the outermost has returned.
constexpr uint32_t kMaxCallbackDepth = 32;
constexpr size_t kBlockAlignment = alignof(std::max_align_t);
static_assert(sizeof(WeftValue) % kBlockAlignment == 0);

bool IsBoxed(const WeftType* type) {
  return type != nullptr && (type->flags & WEFT_TYPE_UNBOXED) == 0;
}

void RunCallback(WeftTask* callback) {
  ThreadState& thread = ThreadState::Get();
  if (thread.callback_depth == kMaxCallbackDepth) [[unlikely]] {
    callback->next = nullptr;
    (thread.deferred_head == nullptr ? thread.deferred_head : thread.deferred_tail->next) =
        callback;
    thread.deferred_tail = callback;
    return;
  }
  ++thread.callback_depth;
  callback->run(callback);
  while (thread.deferred_head != nullptr && thread.callback_depth == 1) {
    WeftTask* deferred = std::exchange(thread.deferred_head, thread.deferred_head->next);
    deferred->run(deferred);
  }
  --thread.callback_depth;
}

WeftTask* TakeWaiters(WeftValue* value) {
  return internal::SlotToAddress<WeftTask>(
      __atomic_exchange_n(&value->state, WEFT_VALUE_READY, __ATOMIC_ACQ_REL));
}

// Runs them in the order in which they were added, which is the list's reverse.
void RunWaiters(WeftTask* newest) {
  WeftTask* oldest = nullptr;
  while (newest != nullptr) {
    WeftTask* waiter = std::exchange(newest, newest->next);
    waiter->next = std::exchange(oldest, waiter);
  }
  while (oldest != nullptr) RunCallback(std::exchange(oldest, oldest->next));
}

// Points at the value that holds the object, so forwarding never builds a chain.
void CompleteFromReady(WeftValue* value, WeftValue* source) {
  if (source->error != nullptr) {
    value->error = Status::Share(source->error).Release();
  } else {
    value->type = source->type;
    value->word = source->word;
    if (IsBoxed(source->type)) {
      value->owner = source->owner != nullptr ? source->owner : source;
      internal::Retain(value->owner);
    }
  }
  ReleaseValue(source);
  CompleteValue(value);
}

struct Forwarding {
  WeftTask task;
  WeftValue* value;
  WeftValue* source;

  static void Run(WeftTask* task) {
    const Forwarding self = *reinterpret_cast<Forwarding*>(task);
    ThreadState::Get().blocks.Free(task, BlockCache::ClassOf(sizeof(Forwarding)));
    CompleteFromReady(self.value, self.source);
  }
};

}  // namespace

WeftValue* NewValue(const WeftType* type) noexcept {
  ThreadState& thread = ThreadState::Get();
  const bool boxed = IsBoxed(type);
  size_t size = sizeof(WeftValue);
  if (boxed) size += size_t{type->size} + (type->alignment > kBlockAlignment ? type->alignment : 0);
  void* block = size <= UINT32_MAX ? thread.blocks.Allocate(size) : nullptr;
  if (block == nullptr) return nullptr;
  thread.CountValue(1);
  WeftSlot word = 0;
  if (boxed) {
    const WeftSlot mask = type->alignment - 1;
    word = (internal::AddressToSlot(block) + sizeof(WeftValue) + mask) & ~mask;
  }
  return new (block) WeftValue{1, static_cast<uint32_t>(size), 0, type, word, nullptr, nullptr};
}

WeftValue* BoxBits(const WeftType* type, WeftSlot bits) noexcept {
  WeftValue* value = NewValue(type);
  if (value == nullptr) return nullptr;
  value->word = bits;
  value->state = WEFT_VALUE_READY;
  return value;
}

void DestroyValue(WeftValue* value) noexcept {
  if (value->error != nullptr) {
    (void)Status::Adopt(value->error);
  } else if (value->owner != nullptr) {
    ReleaseValue(value->owner);
  } else if (value->state == WEFT_VALUE_READY && value->type->destroy != nullptr) {
    value->type->destroy(internal::SlotToAddress<void>(value->word));
  }
  ThreadState& thread = ThreadState::Get();
  thread.CountValue(-1);
  thread.blocks.Free(value, BlockCache::ClassOf(value->block_size));
}

void CompleteValue(WeftValue* value) noexcept {
  // A consumer that is quicker than this thread must still find that the object is its alone.
  const bool has_object = value->error == nullptr && IsBoxed(value->type);
  if (has_object) internal::Retain(value, WEFT_VALUE_LEAVING - 1);
  WeftTask* waiters = TakeWaiters(value);
  // First, so that the object dies with its last consumer rather than with its producer.
  if (has_object ? __atomic_sub_fetch(&value->references, WEFT_VALUE_LEAVING, __ATOMIC_ACQ_REL) == 0
                 : internal::DropReference(value)) {
    DestroyValue(value);
  }
  RunWaiters(waiters);
}

OutsideCallbacks::OutsideCallbacks(ThreadState& thread)
    : thread_(thread), depth_(std::exchange(thread.callback_depth, 0)) {
  if (thread.deferred_head != nullptr)
    RunCallback(std::exchange(thread.deferred_head, thread.deferred_head->next));
}

void MarkReady(WeftValue* value) noexcept { RunWaiters(TakeWaiters(value)); }

void ForwardValue(WeftValue* value, WeftValue* source) noexcept {
  if (internal::IsReady(source)) return CompleteFromReady(value, source);
  void* block = source != value ? ThreadState::Get().blocks.Allocate(sizeof(Forwarding)) : nullptr;
  if (block == nullptr) {
    Status error = source == value ? Status(StatusCode::kInvalidArgument,
                                            "an async value was forwarded to itself")
                                   : Status::OutOfMemory();
    ReleaseValue(source);
    return FailValue(value, error.Release());
  }
  OnReady(source, &(new (block) Forwarding{{&Forwarding::Run, nullptr}, value, source})->task);
}

void OnReady(WeftValue* value, WeftTask* waiter) noexcept {
  if (!TryWait(value, waiter)) RunCallback(waiter);
}

WeftJob* NewJob(size_t size, size_t alignment) noexcept {
  void* block = alignment <= kBlockAlignment ? ThreadState::Get().blocks.Allocate(size)
                                             : std::aligned_alloc(alignment, size);
  if (block == nullptr) return nullptr;
  return new (block) WeftJob{.block_size = size, .alignment = alignment};
}

void DiscardJob(WeftJob* job) noexcept {
  if (job->alignment > kBlockAlignment) return std::free(job);
  ThreadState::Get().blocks.Free(job, BlockCache::ClassOf(job->block_size));
}

}  // namespace weft
