#include "weft/host_context/request.h"

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "weft/request_context.h"

namespace weft {

Deadline Request::Attach(Run& run) {
  std::unique_lock lock(mutex_);
  run.request_link.InsertInto(first_run_, run, &Run::request_link);
  const Status cancellation = cancellation_;
  const Deadline deadline = deadline_;
  lock.unlock();
  if (!cancellation.ok()) run.Abandon(cancellation);
  return deadline;
}

void Request::Detach(Run& run) {
  std::unique_lock lock(mutex_);
  run.request_link.Remove(&Run::request_link);
  if (first_run_ != nullptr || !finished_) return;
  Promise<Chain> finished = *std::exchange(finished_, std::nullopt);
  lock.unlock();
  finished.Set();
}

void Request::Cancel(const Status& reason) {
  std::vector<Run*> runs;
  {
    const std::lock_guard lock(mutex_);
    if (!cancellation_.ok()) return;
    cancellation_ = reason;
    for (Run* run = first_run_; run != nullptr; run = run->request_link.next) {
      if (run->TryRetain()) runs.push_back(run);
    }
  }
  // Outside the lock, because failing a result runs its callbacks.
  for (Run* run : runs) run->Cancel(reason);
  for (Run* run : runs) {
    run->Abandon(reason);
    run->Release(1);
  }
}

void Request::SetDeadline(Deadline deadline) {
  const std::lock_guard lock(mutex_);
  deadline_ = deadline;
}

AsyncValueRef<Chain> Request::Finished() {
  const std::lock_guard lock(mutex_);
  if (first_run_ == nullptr) return MakeValue<Chain>();
  if (!finished_) finished_.emplace();
  return finished_->value();
}

RequestContext::RequestContext() : request_(std::make_shared<Request>()) {}

void RequestContext::Cancel() const { request_->Cancel(CancelledError()); }

void RequestContext::SetDeadline(Deadline deadline) const { request_->SetDeadline(deadline); }

void RequestContext::SetTimeout(std::chrono::duration<double> timeout) const {
  // Anything longer might overflow the clock, and is as good as none.
  if (timeout >= std::chrono::years(100)) return SetDeadline(Deadline::max());
  const auto wait =
      timeout.count() > 0 ? std::chrono::ceil<Deadline::duration>(timeout) : Deadline::duration(0);
  SetDeadline(std::chrono::steady_clock::now() + wait);
}

AsyncValueRef<Chain> RequestContext::Finished() const { return request_->Finished(); }

Status RequestContext::AddValue(std::string_view name, AsyncValue value) const {
  if (!value) return {StatusCode::kInvalidArgument, "a resource cannot be an empty async value"};
  request_->resources().Find(
      name, [](void* added) { return static_cast<AsyncValue*>(added)->Release(); }, &value);
  if (!value) return {};
  const bool is_data = name.starts_with(internal::kRequestDataPrefix);
  return {StatusCode::kAlreadyExists,
          is_data ? "the request already has data of type " + std::string(name.substr(1))
                  : "the request already has a resource named '" + std::string(name) + "'"};
}

}  // namespace weft
