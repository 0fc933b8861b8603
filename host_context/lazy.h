#ifndef WEFT_HOST_CONTEXT_LAZY_H_
#define WEFT_HOST_CONTEXT_LAZY_H_

#include <atomic>
#include <memory>

namespace weft {

// The object that `pointer` owns, made with `new` if there is none. Of threads that race, each
// gets the first one stored.
template <typename T, typename... Args>
T& GetOrCreate(std::atomic<T*>& pointer, const Args&... arguments) {
  T* existing = pointer.load();
  if (existing != nullptr) return *existing;
  auto made = std::make_unique<T>(arguments...);
  return pointer.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_LAZY_H_
