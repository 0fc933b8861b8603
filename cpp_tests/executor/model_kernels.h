// A kernel of each kind that the executor treats differently, all watched by one object.
#ifndef WEFT_CPP_TESTS_EXECUTOR_MODEL_KERNELS_H_
#define WEFT_CPP_TESTS_EXECUTOR_MODEL_KERNELS_H_

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "weft/runtime.h"

namespace weft::test {

inline int32_t Mix(int32_t x, int32_t y) {
  const uint32_t mixed =
      (static_cast<uint32_t>(x) * 2654435761U) + static_cast<uint32_t>(y) + 12345;
  return static_cast<int32_t>(mixed ^ (mixed >> 15));
}
inline int32_t Decrement(int32_t x) { return static_cast<int32_t>(static_cast<uint32_t>(x) - 1); }
// From -1 to 3.
inline int32_t Small(int32_t x) { return static_cast<int32_t>(static_cast<uint32_t>(x) % 5) - 1; }
// The operands on which test.check, test.split, test.blocking and test.later fail.
inline bool IsUnlucky(int32_t x) { return x % 13 == 2; }
// The operands whose test.later waits for Model::Release, while the model is holding.
inline bool IsHeld(int32_t x) { return x % 4 == 1; }

// A value that lives on the heap, so that a sanitizer sees it leak or be used late.
struct Box {
  std::shared_ptr<int32_t> number;
};

struct Observations {
  std::multiset<std::pair<uint32_t, int32_t>> runs;  // An op's line, and its first operand.
  std::multiset<uint32_t> diagnostics;               // By line.
};

// A host with the kernels. Only one may exist at a time.
class Model {
 public:
  explicit Model(HostOptions options, uint32_t seed = 0);
  ~Model();

  HostContext& host() { return *host_; }
  void DestroyHost() { host_.reset(); }

  void Hold();
  // Stops holding, and completes what was held.
  void Release();
  size_t held_count();

  Observations TakeObservations();
  // Calls `action` just before the model's `count`th run from now.
  void AfterRuns(int count, std::function<void()> action);

  // For the kernels.
  void Observe(const ExecutionContext& context, int32_t x);
  AsyncValueRef<int32_t> Park(const ExecutionContext& context, int32_t x);

 private:
  struct Parked {
    Promise<int32_t> promise;
    int32_t x;
    void Complete();
  };

  std::mutex mutex_;
  std::mt19937 random_;
  Observations observations_;
  std::vector<Parked> parked_;
  std::vector<Parked> held_;
  bool holding_ = false;
  int runs_until_action_ = 0;
  std::function<void()> action_;
  std::unique_ptr<HostContext> host_;
};

}  // namespace weft::test

#endif  // WEFT_CPP_TESTS_EXECUTOR_MODEL_KERNELS_H_
