// What every function of the fake driver shares: the lock, errors, violations and handles.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_DRIVER_API_H_
#define WEFT_CPP_TESTS_GPU_FAKE_DRIVER_API_H_

#include <cuda.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/cpp_tests/gpu/fake/control.h"

namespace weft::fake_cuda {

// The process's one T. It is never destroyed, since threads use the driver while the process exits.
template <typename T>
T& The() {
  static T& instance = *new T;
  return instance;
}

// Guards all of the driver's state. Every function here expects it to be held, unless it says not.
inline std::mutex& DriverMutex() { return The<std::mutex>(); }

class Unlocked {
 public:
  Unlocked() { DriverMutex().unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { DriverMutex().lock(); }
};

// The calls so far, and what a test has asked to happen to later ones.
struct Calls {
  struct Injection {
    CUresult result;
    uint64_t first, count;
  };
  struct Function {
    uint64_t count = 0;
    std::vector<Injection> injections;
    std::set<std::thread::id> blocked_threads;
  };
  std::map<std::string, Function, std::less<>> functions;
  uint64_t injected_failures = 0;
  bool initialized = false;
  bool collects_violations = false;
  std::vector<std::string> violations;
  // While it has a value, each op that is queued is added.
  std::optional<std::vector<Operation>> operations;
};

// Thrown to end a call with this result.
struct Refusal {
  CUresult result;
};

// For an error that a correct program may meet and handle.
inline void Require(bool condition, CUresult result = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Refusal{result};
}
// For what no correct program does. Unless a test collects them, it ends the process.
void ReportViolation(const std::string& message);
// Reports a violation by this thread's call, and ends that call.
[[noreturn]] void Violate(CUresult result, const std::string& message);

// The name of the function that this thread is in.
std::string CurrentCall();
void NoteBlockingCall();

// The number in the environment variable, if that is set.
uint64_t Setting(const char* variable, uint64_t otherwise);

enum class Needs : bool { kNothing, kInit };
// Counts the call, and throws Refusal if it is not to go ahead.
void Enter(std::string_view symbol, Needs needs);

// Takes the lock and runs the body of the function `symbol`, which may return its result.
template <typename Body>
CUresult Api(std::string_view symbol, Body body, Needs needs = Needs::kInit) {
  const std::lock_guard lock(DriverMutex());
  try {
    Enter(symbol, needs);
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return CUDA_SUCCESS;
    } else {
      return body();
    }
  } catch (const Refusal& refusal) {
    return refusal.result;
  }
}

template <typename T>
T& Out(T* pointer) {
  Require(pointer != nullptr);
  return *pointer;
}

// No number is given twice, so a stale handle never finds a newer object.
uintptr_t NewHandleNumber();

// The live objects of one kind. T::Handle is CUDA's type for them, and T::kKind their name.
template <typename T>
class Handles {
 public:
  using Handle = typename T::Handle;

  Handle Add(std::shared_ptr<T> object) {
    const auto handle = reinterpret_cast<Handle>(NewHandleNumber());
    objects_.emplace(handle, std::move(object));
    return handle;
  }
  std::shared_ptr<T> Get(Handle handle) const {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) {
      Violate(CUDA_ERROR_INVALID_HANDLE,
              std::string("the ") + T::kKind + " has been destroyed, or never existed");
    }
    return found->second;
  }
  void Destroy(Handle handle) {
    Get(handle);
    objects_.erase(handle);
  }
  size_t size() const { return objects_.size(); }

 private:
  std::map<Handle, std::shared_ptr<T>> objects_;
};

template <typename T>
Handles<T>& All() {
  return The<Handles<T>>();
}

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_DRIVER_API_H_
