// Helpers over the C boundary for the other installed headers. Not for direct use.
#ifndef WEFT_INTERNAL_BOUNDARY_H_
#define WEFT_INTERNAL_BOUNDARY_H_

#include <new>
#include <type_traits>
#include <utility>

#include "weft/abi.h"
#include "weft/status.h"
#include "weft/types.h"

// These go round a template that is marked hidden. nvcc would warn of each instance that has
// internal linkage anyway, as one for a function in an unnamed namespace does.
#ifdef __NVCC__
#define WEFT_INTERNAL_BEGIN_HIDDEN _Pragma("nv_diagnostic push") _Pragma("nv_diag_suppress 1407")
#define WEFT_INTERNAL_END_HIDDEN _Pragma("nv_diagnostic pop")
#else
#define WEFT_INTERNAL_BEGIN_HIDDEN
#define WEFT_INTERNAL_END_HIDDEN
#endif

namespace weft::internal {

// Each library has its own pointer. A plugin's starts as null, and is set when it is loaded.
[[gnu::visibility("hidden")]] inline const WeftApi* api = &weft_api;

template <typename T>
T* CheckAllocated(T* pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

inline void Retain(WeftValue* value, uint32_t count = 1) {
  __atomic_fetch_add(&value->references, count, __ATOMIC_RELAXED);
}

// Whether it was the last. The only holder needs no atomic write.
inline bool DropReference(WeftValue* value) {
  return __atomic_load_n(&value->references, __ATOMIC_ACQUIRE) == 1 ||
         __atomic_sub_fetch(&value->references, 1, __ATOMIC_ACQ_REL) == 0;
}

inline void Release(WeftValue* value) {
  if (DropReference(value)) api->destroy_value(value);
}

inline bool IsReady(const WeftValue* value) {
  return __atomic_load_n(&value->state, __ATOMIC_ACQUIRE) == WEFT_VALUE_READY;
}

template <typename T>
T* ObjectOf(WeftValue* value) {
  if constexpr (kIsUnboxed<T>) {
    return static_cast<T*>(static_cast<void*>(&value->word));
  } else {
    return SlotToAddress<T>(value->word);
  }
}

inline WeftValue* NewValue(const WeftType* type) { return CheckAllocated(api->new_value(type)); }

inline Status RequireError(Status status) {
  if (!status.ok()) return status;
  return {StatusCode::kInternal, "an OK status was given where an error was expected"};
}

inline WeftValue* NewErrorValue(Status error) {
  WeftValue* value = NewValue(nullptr);
  value->error = RequireError(std::move(error)).Release();
  value->state = WEFT_VALUE_READY;
  return value;
}

// A job that calls `closure` once. That returns nothing, or a value as WeftJob::body does. An
// exception from it ends the process.
template <typename F>
WeftJob* NewJob(F closure) {
  struct Job {
    WeftJob head;
    alignas(F) unsigned char closure[sizeof(F)];  // NOLINT(*-avoid-c-arrays)
  };
  WeftJob* job = CheckAllocated(api->new_job(sizeof(Job), alignof(Job)));
  try {
    new (reinterpret_cast<Job*>(job)->closure) F(std::move(closure));
  } catch (...) {
    api->discard_job(job);
    throw;
  }
  job->body = [](WeftJob* self) noexcept {
    F& stored = *std::launder(reinterpret_cast<F*>(reinterpret_cast<Job*>(self)->closure));
    WeftValue* result = nullptr;
    if constexpr (std::is_void_v<decltype(stored())>) {
      stored();
    } else {
      result = stored();
    }
    stored.~F();
    return result;
  };
  return job;
}

// `callback` must keep `value` alive.
template <typename F>
void CallWhenReady(WeftValue* value, F callback) {
  if (value == nullptr)
    throw StatusError({StatusCode::kFailedPrecondition, "an empty async value is never ready"});
  WeftJob* job = NewJob(std::move(callback));
  job->task.run = [](WeftTask* task) {
    auto* self = reinterpret_cast<WeftJob*>(task);
    self->body(self);
    api->discard_job(self);
  };
  api->on_ready(value, &job->task);
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_BOUNDARY_H_
