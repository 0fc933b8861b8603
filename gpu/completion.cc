#include "weft/gpu/completion.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "weft/gpu/order_lock.h"

namespace weft::gpu {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

// An awaited event is polled without a pause at first, as CUDA's own waits do. After that each
// pause is a small part of the time waited so far.
constexpr microseconds kSpinTime(2000);
constexpr int kWaitPerPause = 64;
constexpr microseconds kShortestPause(20);
constexpr microseconds kLongestPause(1000);

constexpr size_t kMostWaitingReleases = 256;
constexpr size_t kMostWaitingBytes = size_t{2} << 30;

// The run stays pending until it has been run.
struct RunTask : WeftTask {
  RunTask(Run& owner, absl::AnyInvocable<void()> work)
      : WeftTask{&Execute, nullptr}, owner(owner), work(std::move(work)) {}

  static void Execute(WeftTask* task) {
    auto* self = static_cast<RunTask*>(task);
    Run& owner = self->owner;
    self->work();
    delete self;
    owner.Release(1);
  }

  Run& owner;
  absl::AnyInvocable<void()> work;
};

struct Watch {
  Queue* queue;
  Mark mark;
  Urgency urgency;
  Clock::time_point since = Clock::now();
  absl::AnyInvocable<void(Status)> done;
  Status outcome;
  RunTask* task = nullptr;  // Owns this.
};

struct Release {
  Context* context;
  size_t bytes;
  absl::AnyInvocable<void()> run;
};

Status Conclude(Queue& queue, const Mark& mark, CUresult result) noexcept {
  try {
    WEFT_RETURN_IF_ERROR(queue.context().Outcome(result));
    queue.NotePassed(mark.ticket);
    return {};
  } catch (...) {
    return CurrentExceptionStatus();
  }
}

Mark MarkOf(Point point) {
  const OrderLock lock(order_lock);
  return point.queue->MarkFor(point.ticket);
}

// It polls, because the driver calls no host function after a fault, and one would stall its
// stream.
class CompletionThread {
 public:
  // Never destroyed, so that the thread may run while the process exits.
  static CompletionThread& Get() {
    static auto* const self = [] {
      auto made = std::make_unique<CompletionThread>();
      std::thread(&CompletionThread::Loop, made.get()).detach();
      // The driver was started before this, so its own exit handlers run afterwards.
      std::atexit([] { Get().StopReleasing(); });
      return made.release();
    }();
    return *self;
  }

  void Add(Watch& watch) {
    const std::lock_guard lock(mutex_);
    watches_[watch.queue].emplace(watch.mark.ticket, &watch);
    changed_.notify_one();
  }

  void Add(Release release) {
    const std::lock_guard lock(mutex_);
    releases_.push_back(std::move(release));
    changed_.notify_one();
  }

  bool HasOverdueReleases() {
    const std::lock_guard lock(mutex_);
    if (releases_.size() > kMostWaitingReleases) return true;
    size_t bytes = 0;
    for (const Release& release : releases_) bytes += release.bytes;
    return bytes > kMostWaitingBytes;
  }

  void RunReleases() {
    const std::lock_guard one_at_a_time(release_mutex_);
    std::unique_lock lock(mutex_);
    std::vector<Release> releases = std::move(releases_);
    lock.unlock();
    if (is_exiting_) return;
    for (Release& release : releases) {
      const CurrentContext current(*release.context);
      const OutsideCapture outside;
      release.run();
    }
  }

 private:
  void StopReleasing() {
    if (getpid() != process_) return;  // After fork(), the lock may be held by no thread.
    const std::lock_guard one_at_a_time(release_mutex_);
    is_exiting_ = true;
  }

  void Loop() {
    std::unique_lock lock(mutex_);
    for (;;) {
      const Clock::duration pause = Poll(lock);
      if (pause == Clock::duration::zero()) {
        lock.unlock();
        std::this_thread::yield();
        lock.lock();
      } else if (pause != Clock::duration::max()) {
        changed_.wait_for(lock, pause);
      } else if (releases_.empty()) {
        changed_.wait(lock);
      } else {
        lock.unlock();
        RunReleases();
        lock.lock();
      }
    }
  }

  // Looks at each queue's earliest watch. Returns how long to pause: for ever if there is none.
  Clock::duration Poll(std::unique_lock<std::mutex>& lock) {
    Clock::duration pause = Clock::duration::max();
    for (auto& [queue, waiting] : watches_) {
      while (!waiting.empty()) {
        const auto first = waiting.begin();
        Watch& watch = *first->second;
        lock.unlock();
        const CUresult result = watch.mark.event->Query();
        const bool ended = result != CUDA_ERROR_NOT_READY;
        if (ended) {
          watch.outcome = Conclude(*queue, watch.mark, result);
          watch.task->owner.scheduler().Enqueue(watch.task);
        }
        lock.lock();
        if (!ended) break;
        waiting.erase(first);
      }
    }
    // Only now, with the lock held throughout, so that none that was added meanwhile is missed.
    for (const auto& [queue, waiting] : watches_) {
      if (waiting.empty()) continue;
      pause = std::min(
          {pause, PauseFor(*waiting.begin()->second), PauseFor(*waiting.rbegin()->second)});
    }
    return pause;
  }

  static Clock::duration PauseFor(const Watch& watch) {
    const Clock::duration waited = Clock::now() - watch.since;
    if (watch.urgency == Urgency::kAwaited && waited < kSpinTime) return Clock::duration::zero();
    return std::clamp<Clock::duration>(waited / kWaitPerPause, kShortestPause, kLongestPause);
  }

  const pid_t process_ = getpid();
  std::mutex release_mutex_;
  bool is_exiting_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Queue*, std::multimap<Ticket, Watch*>> watches_;  // Only the thread removes any.
  std::vector<Release> releases_;
};

}  // namespace

void WhenPassed(Point point, Run& run, Urgency urgency,
                absl::AnyInvocable<void(Status)> done) noexcept {
  std::unique_ptr<RunTask> task;
  Watch* watch = nullptr;
  run.Retain(1);
  try {
    auto made = std::make_unique<Watch>(point.queue, MarkOf(point), urgency);
    Watch& kept = *made;
    task = std::make_unique<RunTask>(run, [made = std::move(made)] { made->done(made->outcome); });
    watch = &kept;
    watch->done = std::move(done);
    watch->task = task.get();
    CompletionThread::Get().Add(*watch);
    (void)task.release();
    return;
  } catch (...) {
    if (watch != nullptr) done = std::move(watch->done);
  }
  done(WaitUntilPassed(point));
  done = nullptr;
  run.Release(1);
}

Status WaitUntilPassed(Point point) noexcept {
  Context& context = point.queue->context();
  const CurrentContext current(context);
  const OutsideCapture outside;
  try {
    const Mark mark = MarkOf(point);
    return Conclude(*point.queue, mark, driver.cuEventSynchronize(mark.event->handle()));
  } catch (...) {
    return Conclude(*point.queue, {point.ticket},
                    driver.cuStreamSynchronize(point.queue->stream()));
  }
}

void Post(Run& run, bool blocking, absl::AnyInvocable<void()> work) {
  auto* task = new RunTask(run, std::move(work));
  run.Retain(1);
  blocking ? run.scheduler().EnqueueBlocking(task) : run.scheduler().Enqueue(task);
}

void ReleaseWhenIdle(Context& context, size_t bytes, absl::AnyInvocable<void()> release) noexcept {
  try {
    CompletionThread::Get().Add({&context, bytes, std::move(release)});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // With no memory or thread for that, the resource lasts as long as the process.
  }
}

void ReleaseNow() { CompletionThread::Get().RunReleases(); }

void ReleaseIfOverdue() {
  if (CompletionThread::Get().HasOverdueReleases()) ReleaseNow();
}

}  // namespace weft::gpu
