// The threads, allocator and kernels that programs share.
#ifndef WEFT_HOST_CONTEXT_H_
#define WEFT_HOST_CONTEXT_H_

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/abi.h"
#include "weft/allocator.h"
#include "weft/async_value.h"
#include "weft/kernel.h"
#include "weft/status.h"

namespace weft {

class Host;

// An embedder's own threads, to use in place of oneTBB's.
class WEFT_EXPORT ThreadPool {
 public:
  virtual ~ThreadPool() = default;
  // Must call `run(argument)` once, on another thread, without waiting for it. One call may run
  // many tasks. Any thread may call this.
  virtual void Schedule(void (*run)(void*), void* argument) noexcept = 0;
};

struct HostOptions {
  // How many threads may run kernels at once, counting a caller that waits for its results: with
  // 1, a blocking call runs on its caller alone. 0 means the CPUs that this process may use.
  int threads = 0;
  // The most threads for blocking work. More work than that waits its turn.
  int blocking_threads = 256;
  // Starts no threads, except one for deadlines. All tasks, blocking ones too, go to one queue,
  // which runs in order and only while a thread waits in a call, Await() or Quiesce().
  bool single_threaded_queue = false;
  std::shared_ptr<ThreadPool> thread_pool = nullptr;
  std::shared_ptr<Allocator> allocator = nullptr;
  // The most bytes that the kernels of one call may hold from the allocator at a time.
  size_t memory_per_call = size_t{8} << 30;
  // Receives each kernel failure once, with its location, on any thread; must not throw. The
  // default prints it on stderr.
  std::function<void(const Status&)> on_diagnostic = nullptr;
};

// Thread safety: every method may be called from any thread. Threads start when first needed, and
// no signal handler is installed.
class WEFT_EXPORT HostContext {
 public:
  // Throws StatusError if a thread count is out of range.
  explicit HostContext(HostOptions options = {});
  HostContext(const HostContext&) = delete;
  HostContext& operator=(const HostContext&) = delete;
  // Cancels what is still running, and waits for queued tasks, but not for promises that are held
  // elsewhere; those may be completed later. Programs may outlive it, and then refuse calls.
  ~HostContext();

  KernelRegistry kernels() const;
  // The descriptor lives as long as the host context. Null if there is none.
  const WeftKernel* FindKernel(std::string_view name) const;
  // Sorted by name.
  std::vector<const WeftKernel*> ListKernels() const;

  // HostOptions::threads, with 0 resolved.
  int threads() const;

  // Runs queued work, or sleeps, until all of `values` are ready. Returns false if `deadline`
  // passes first; it is noticed between tasks.
  bool Await(std::span<const AsyncValue> values,
             std::chrono::steady_clock::time_point deadline =
                 std::chrono::steady_clock::time_point::max()) const;
  void Await(const AsyncValue& value) const { Await(std::span(&value, 1)); }

  // The same, until there is no call that has returned but still has work or tasks pending.
  bool Quiesce(std::chrono::steady_clock::time_point deadline =
                   std::chrono::steady_clock::time_point::max()) const;

  const std::shared_ptr<Host>& host() const { return host_; }

 private:
  std::shared_ptr<Host> host_;
};

// For instance "(i32, i32...) {offset: i32} -> (async i32)".
WEFT_EXPORT std::string DescribeSignature(const WeftKernel& kernel);

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_H_
