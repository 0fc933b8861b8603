#include "weft/gpu/context.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace weft::gpu {

Context::Context(int number) : number_(number) {
  Check(driver.cuDeviceGet(&device_, number), "cuDeviceGet");
  Check(driver.cuDevicePrimaryCtxRetain(&handle_, device_), "cuDevicePrimaryCtxRetain");
}

Status Context::SetFault(Status fault) {
  WeftError* first = nullptr;
  if (fault_.compare_exchange_strong(first, fault.get())) first = fault.Release();
  return Status::Share(first);
}

Status Context::Fail(CUresult result, const char* call) {
  if (WeftError* fault = fault_.load()) return Status::Share(fault);
  if (!IsFault(result)) return DriverError(result, absl::StrCat(call, " on GPU ", number_));
  return SetFault(
      {StatusCode::kInternal,
       absl::StrCat(DriverError(result, absl::StrCat("work on GPU ", number_)).message(),
                    "; this process cannot use that GPU again")});
}

void Context::DependOn(std::shared_ptr<Event> event) {
  const std::lock_guard lock(mutex_);
  std::erase_if(sources_, [&](const auto& old) { return &old->context() == &event->context(); });
  sources_.push_back(std::move(event));
}

// An event of a GPU that has faulted may still release those who wait for it. The GPUs that were
// fed by such a one are searched for, since the data may have passed through several.
Status Context::Outcome(CUresult result) {
  if (result != CUDA_SUCCESS) return SetFault(Fail(result, "waiting for work"));
  std::vector<Context*> reached = {this};
  for (size_t i = 0; i < reached.size(); ++i) {
    std::unique_lock lock(reached[i]->mutex_);
    const std::vector<std::shared_ptr<Event>> sources = reached[i]->sources_;
    lock.unlock();
    for (const std::shared_ptr<Event>& event : sources) {
      Context& source = event->context();
      if (const CUresult state = event->Query(); IsFault(state)) {
        return SetFault({StatusCode::kInternal,
                         absl::StrCat("GPU ", number_, " was given data from a GPU that faulted: ",
                                      source.Fail(state, "cuEventQuery").message())});
      }
      if (std::ranges::count(reached, &source) == 0) reached.push_back(&source);
    }
  }
  return {};
}

// A thread with no context keeps GPU 0's, as it would after any call to the CUDA runtime.
void CurrentContext::Switch(const Context& context, CUcontext current) {
  if (current == nullptr && context.number() == 0) {
    driver.cuCtxSetCurrent(context.handle());
  } else {
    pushed_ = driver.cuCtxPushCurrent(context.handle()) == CUDA_SUCCESS;
  }
}

Event::Event(Context& context, unsigned flags) : context_(context) {
  const CurrentContext current(context);
  context.Check(driver.cuEventCreate(&handle_, flags), "cuEventCreate");
}

Event::~Event() {
  const CurrentContext current(context_);
  driver.cuEventDestroy(handle_);
}

void Event::Record(CUstream stream) const {
  const CurrentContext current(context_);
  context_.Check(driver.cuEventRecord(handle_, stream), "cuEventRecord");
}

CUresult Event::Query() const {
  const CurrentContext current(context_);
  const OutsideCapture outside;
  return driver.cuEventQuery(handle_);
}

}  // namespace weft::gpu
