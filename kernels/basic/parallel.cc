// tfrt.parallel_for.i32 and tfrt.parallel_call.i32, which differ only in how the text names the
// body.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "weft/coroutine.h"
#include "weft/kernels/basic/families.h"

namespace weft {
namespace {

// Bounds the memory of a huge range, yet fills the default blocking pool with blocks that sleep.
constexpr int64_t kMaxBlocksInFlight = 256;

// Hands out the blocks of a range. Its result becomes ready when it is destroyed, which is when the
// last lane that runs its blocks has ended.
class ParallelLoop {
 public:
  ParallelLoop(int32_t begin, int32_t end, int32_t step, std::vector<AsyncValue> extras,
               FunctionAttribute body, ExecutionContext context)
      : next_(begin),
        end_(end),
        step_(step),
        extras_(std::move(extras)),
        body_(body),
        context_(context) {}

  ~ParallelLoop() {
    extras_.clear();
    error_.ok() ? promise_.Set() : promise_.SetError(error_);
  }

  AsyncValueRef<Chain> result() const { return promise_.value(); }

  // Runs one block after another until none is left. A block's failure does not stop the others.
  static Task<Chain> RunLane(std::shared_ptr<ParallelLoop> loop) {
    for (int64_t begin = loop->Claim(); begin < loop->end_; begin = loop->Claim()) {
      const Result<AsyncValue> done = loop->StartBlock(begin);
      if (!done.ok()) {
        loop->Record(begin, done.status());
        break;
      }
      const StatusOf outcome(*done);
      loop->Record(begin, co_await outcome);
    }
    co_return {};
  }

 private:
  int64_t Claim() { return next_.fetch_add(step_, std::memory_order_relaxed); }

  Result<AsyncValue> StartBlock(int64_t begin) const try {
    WEFT_RETURN_IF_ERROR(context_.cancellation());
    std::vector<AsyncValue> arguments = {MakeValue<int32_t>(begin),
                                         MakeValue<int32_t>(std::min(begin + step_, end_))};
    arguments.insert(arguments.end(), extras_.begin(), extras_.end());
    if (body_.result_count() == 0) return body_.CallAndJoin(context_, arguments);
    return body_.Call(context_, arguments).front();
  } catch (...) {
    return CurrentExceptionStatus();
  }

  // Keeps the error of the lowest block, so that the result does not depend on timing.
  void Record(int64_t begin, const Status& status) {
    if (status.ok()) return;
    const std::lock_guard lock(mutex_);
    if (!error_.ok() && error_begin_ < begin) return;
    error_ = status;
    error_begin_ = begin;
  }

  std::atomic<int64_t> next_;
  const int64_t end_;
  const int64_t step_;
  std::vector<AsyncValue> extras_;
  const FunctionAttribute body_;
  const ExecutionContext context_;
  Promise<Chain> promise_;

  std::mutex mutex_;
  Status error_;
  int64_t error_begin_ = 0;
};

Status CheckLoop(int32_t step, size_t extras, const FunctionAttribute& body) {
  const auto invalid = [](const std::string& message) {
    return Status(StatusCode::kInvalidArgument, message);
  };
  if (step <= 0) return invalid("the block size must be positive, but is " + std::to_string(step));
  if (body.argument_count() != extras + 2) {
    return invalid("the body must take " + std::to_string(extras + 2) +
                   " arguments, the block's bounds first, but takes " +
                   std::to_string(body.argument_count()));
  }
  if (body.result_count() > 1) {
    return invalid("the body must return one chain or nothing, but has " +
                   std::to_string(body.result_count()) + " results");
  }
  return {};
}

AsyncValueRef<Chain> ParallelFor(int32_t begin, int32_t end, int32_t step,
                                 Variadic<AsyncValue> extras, FunctionAttribute body,
                                 ExecutionContext context) {
  WEFT_RETURN_IF_ERROR(CheckLoop(step, extras.size(), body));
  const auto loop =
      std::make_shared<ParallelLoop>(begin, end, step, extras.ToVector(), body, context);
  const int64_t blocks = (int64_t{end} - begin + step - 1) / step;
  for (int64_t lane = 0; lane < std::min(blocks, kMaxBlocksInFlight); ++lane) {
    ParallelLoop::RunLane(loop);
  }
  return loop->result();
}

}  // namespace

void AddParallelKernels(KernelAdder& kernels) {
  kernels.Add({
      {"tfrt.parallel_for.i32", kKernel<&ParallelFor>},
      {"tfrt.parallel_call.i32", kKernel<&ParallelFor>},
  });
}

}  // namespace weft
