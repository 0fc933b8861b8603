// TSan cannot see the synchronisation inside the prebuilt oneTBB. So this file, the only one to
// include oneTBB, is compiled without instrumentation and tells TSan of the hand-over itself.
#include "weft/host_context/tbb_pool.h"

#include <cstddef>
#include <mutex>
#include <utility>

#include "oneapi/tbb/global_control.h"
#include "oneapi/tbb/info.h"
#include "oneapi/tbb/task_arena.h"

// Null unless the TSan runtime is linked in.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_acquire(void* address);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_release(void* address);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace weft {
namespace {

// Lets oneTBB give every arena all its workers at once. It keeps one of its allowed threads for a
// caller, so N workers need N + 1. The lowest control in the process wins, so keep a single one,
// and never lower what the embedder would get.
void CountWorkers(int change) {
  using tbb::global_control;
  static std::mutex mutex;
  static size_t workers = 0;
  static global_control* control = nullptr;
  const std::lock_guard lock(mutex);
  workers += change;
  if (change < 0 || global_control::active_value(global_control::max_allowed_parallelism) > workers)
    return;
  delete std::exchange(control,
                       new global_control(global_control::max_allowed_parallelism, workers + 1));
}

}  // namespace

int AvailableCpus() { return tbb::info::default_concurrency(); }

struct TbbArena::State {
  tbb::task_arena arena;
  int threads;
};

TbbArena::TbbArena(int threads) {
  CountWorkers(threads);
  state_ = new State{tbb::task_arena(threads, 0), threads};
}

TbbArena::~TbbArena() {
  CountWorkers(-state_->threads);
  delete state_;
}

void TbbArena::Enqueue(void (*run)(void*), void* argument) {
  if (__tsan_release != nullptr) __tsan_release(argument);
  state_->arena.enqueue([run, argument] {
    if (__tsan_acquire != nullptr) __tsan_acquire(argument);
    run(argument);
  });
}

}  // namespace weft
