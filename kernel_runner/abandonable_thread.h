// A thread for work that may never end.
#ifndef WEFT_KERNEL_RUNNER_ABANDONABLE_THREAD_H_
#define WEFT_KERNEL_RUNNER_ABANDONABLE_THREAD_H_

#include <chrono>
#include <future>
#include <thread>
#include <utility>

namespace weft {

// Runs `work`, which must own all that it uses. The destructor joins the thread if the work is
// done, and otherwise leaves it running.
template <typename T>
class AbandonableThread {
 public:
  template <typename F>
  explicit AbandonableThread(F work) {
    std::packaged_task<T()> task(
        [work = std::move(work)]() mutable { return F(std::move(work))(); });
    outcome_ = task.get_future();
    thread_ = std::thread(std::move(task));
  }
  AbandonableThread(const AbandonableThread&) = delete;
  AbandonableThread& operator=(const AbandonableThread&) = delete;
  ~AbandonableThread() { !outcome_.valid() || EndsWithin({}) ? thread_.join() : thread_.detach(); }

  bool EndsWithin(std::chrono::nanoseconds duration) const {
    return outcome_.wait_for(duration) == std::future_status::ready;
  }
  // Call it once, last.
  T Take() { return outcome_.get(); }

 private:
  std::future<T> outcome_;
  std::thread thread_;
};

}  // namespace weft

#endif  // WEFT_KERNEL_RUNNER_ABANDONABLE_THREAD_H_
