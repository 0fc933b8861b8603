#include "weft/host_context/worker_pool.h"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>

#include "weft/host_context/tbb_pool.h"

namespace weft {
namespace {

constinit std::atomic<uint32_t> generation = 1;

class TbbPool final : public ThreadPool {
 public:
  explicit TbbPool(int threads) : arena_(threads) {}
  void Schedule(void (*run)(void*), void* argument) noexcept override {
    arena_.Enqueue(run, argument);
  }

 private:
  TbbArena arena_;
};

// The scheduler already caps how many calls are under way, and each runs many tasks.
class ThreadPerCall final : public ThreadPool {
 public:
  void Schedule(void (*run)(void*), void* argument) noexcept override {
    std::thread(run, argument).detach();
  }
};

}  // namespace

int ThreadsThatFit(int wanted) {
  constexpr rlim_t kStackBytes = rlim_t{8} << 20;
  constexpr rlim_t kCapPerThread = 4 * kStackBytes;
  rlimit cap{};
  getrlimit(RLIMIT_AS, &cap);
  return static_cast<int>(std::clamp<rlim_t>(cap.rlim_cur / kCapPerThread, 1, wanted));
}

uint32_t ProcessGeneration() {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

std::shared_ptr<ThreadPool> MakeWorkerPool(int threads) {
  static const uint32_t tbb_generation = ProcessGeneration();
  if (tbb_generation != ProcessGeneration()) return std::make_shared<ThreadPerCall>();
  return std::make_shared<TbbPool>(ThreadsThatFit(threads));
}

}  // namespace weft
