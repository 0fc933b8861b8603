#include "weft/kernel_runner.h"

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "weft/gpu/guards/guards.h"
#include "weft/kernel_runner/abandonable_thread.h"
#include "weft/kernel_runner/device_values.h"
#include "weft/kernel_runner/one_op_program.h"
#include "weft/kernel_runner/renewable_request.h"
#include "weft/kernel_runner/runner_host.h"
#include "weft/plugin_loader.h"

namespace weft {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using gpu::Guards;
using std::chrono::nanoseconds;

// Keeps the sum of a time and `duration` from overflowing.
nanoseconds Bounded(Seconds duration) {
  constexpr Seconds kLongest = std::chrono::years(1);
  return std::chrono::round<nanoseconds>(std::max(Seconds(), std::min(duration, kLongest)));
}

template <typename... Parts>
std::string Join(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

Status FirstError(std::span<const AsyncValue> values) {
  for (const AsyncValue& value : values) WEFT_RETURN_IF_ERROR(value.status());
  return {};
}

// What a call had given when it ended or its time was up.
struct CallOutcome {
  Result<std::vector<AsyncValue>> results;
  std::string unfinished = {};  // Empty if it ended.
};

CallOutcome CallAndWait(const HostContext& host, const Function& function,
                        std::span<const AsyncValue> arguments, const RequestContext& request,
                        Clock::time_point deadline) {
  CallOutcome outcome = {function.Start(arguments, &request)};
  if (!outcome.results.ok()) return outcome;
  const std::vector<AsyncValue>& results = *outcome.results;
  const AsyncValue finished = request.Finished();
  // A borrowed host may be gone by the time that a late kernel returns.
  if (Clock::now() > deadline) {
    outcome.unfinished = "it returned too late";
  } else if (!host.Await(std::span(&finished, 1), deadline) || !host.Await(results, deadline)) {
    const auto pending = std::ranges::find_if_not(results, &AsyncValue::IsReady);
    outcome.unfinished = pending != results.end()
                             ? Join("result ", pending - results.begin(), " is still pending")
                             : "work that it started is still pending";
  }
  return outcome;
}

}  // namespace

class KernelRunner::State {
 public:
  State(std::string_view kernel, const HostContext* borrowed, std::source_location caller)
      : host(borrowed), op{std::string(kernel), caller} {
    Remember(request.Add(Guards::ResourceName(), guards_.Resource()));
  }

  void Remember(const Status& mistake) {
    if (first_mistake_.ok()) first_mistake_ = mistake;
  }
  void WithHost(const std::function<Status(const HostContext&)>& action) {
    if (host.context() != nullptr) Remember(action(*host.context()));
  }
  void Unload() { function_.reset(); }

  // An error with the kernel's name, at the place where the runner was made.
  Status Error(StatusCode code, const auto&... parts) const {
    return Status(code, Join("kernel '", op.kernel, "' ", parts...)).At(op.place());
  }

  // Returns only a failure that no result holds.
  Status Run(size_t result_count, Guards::Mode mode = Guards::Mode::kFaultsAndOverruns) {
    DropResults();
    diagnostics.clear();
    guards_.Begin(mode);
    WEFT_RETURN_IF_ERROR(Load(result_count));
    host.TakeDiagnostics();
    CallOutcome outcome = CallOnAnotherThread();
    if (!outcome.unfinished.empty()) {
      request.Cancel();
      host.SuspectStuckTask();
    }
    diagnostics = host.TakeDiagnostics();
    WEFT_RETURN_IF_ERROR(request.RenewIfCancelled());
    if (!outcome.unfinished.empty()) {
      return Error(StatusCode::kDeadlineExceeded, "did not finish within ",
                   Seconds(timeout).count(), " s: ", outcome.unfinished);
    }
    WEFT_RETURN_IF_ERROR(outcome.results.status());
    WEFT_RETURN_IF_ERROR(CheckForFault());
    if (const Status overruns = guards_.Overruns(*outcome.results); !overruns.ok())
      return Error(overruns.code(), overruns.message());
    results = *std::move(outcome.results);
    return result_count == 0 && !diagnostics.empty() ? diagnostics.front() : Status();
  }

  Status RunWhile(const std::function<bool()>& keep_running) {
    WEFT_RETURN_IF_ERROR(first_mistake_);
    WEFT_ASSIGN_OR_RETURN(const size_t result_count, DeclaredResultCount(*host.context(), op));
    WEFT_RETURN_IF_ERROR(Run(result_count, Guards::Mode::kFaults));
    WEFT_RETURN_IF_ERROR(FirstError(*results));
    const bool uses_gpu = AnyIsOnDevice(operands_) || AnyIsOnDevice(*results);
    const RequestContext shared = request.Get();
    Status status;
    while (status.ok() && keep_running()) {
      const Result<std::vector<AsyncValue>> values = function_->Call(operands_, &shared);
      status = values.ok() ? FirstError(*values) : values.status();
      if (uses_gpu && status.ok()) status = WaitForDevice(*host.context(), shared, *values);
    }
    // Closing the host does not wait for a GPU. Otherwise the next run waits for any tasks that
    // these have left.
    if (uses_gpu) host.context()->Await(shared.Finished());
    WEFT_RETURN_IF_ERROR(request.RenewIfCancelled());
    WEFT_RETURN_IF_ERROR(CheckForFault());
    return status;
  }

  // The host's copy of a result that is a DeviceTensor.
  Result<AsyncValue> Downloaded(size_t index, const gpu::DeviceTensor& result) {
    AsyncValue& copy = downloads_[index];
    if (!copy) {
      WEFT_ASSIGN_OR_RETURN(Tensor tensor, gpu::Download(result));
      copy = MakeValue<Tensor>(std::move(tensor));
    }
    return copy;
  }

  Status FinishAndCheckLeaks() {
    if (!host.owned()) {
      return Error(StatusCode::kFailedPrecondition,
                   "can be checked for leaks only on the runner's own host");
    }
    first_mistake_ = Error(StatusCode::kFailedPrecondition, "cannot run after FinishAndCheckLeaks");
    DropResults();
    guards_.Begin(Guards::Mode::kFaults);
    operands_.clear();
    op.arguments.clear();
    request.DropResources();
    Unload();
    host.Close();
    const int64_t values = std::max<int64_t>(LiveAsyncValueCount() - values_at_start_, 0);
    const LeakCheckAllocator::Statistics memory = host.memory();
    if (values == 0 && memory.live_allocations == 0) return {};
    return Error(StatusCode::kInternal, "leaked: async values ", values, ", buffers ",
                 memory.live_allocations, " (", memory.live_bytes, " bytes)");
  }

  RunnerHost host;
  OneOp op;
  RenewableRequest request;
  nanoseconds timeout = std::chrono::seconds(30);
  std::optional<nanoseconds> cancel_delay;
  std::optional<std::vector<AsyncValue>> results;
  std::vector<Status> diagnostics;

 private:
  void DropResults() {
    results.reset();
    downloads_.clear();
  }

  Status CheckForFault() const {
    const Status fault = guards_.NewFault();
    return fault.ok() ? fault : Error(fault.code(), "failed on the GPU: ", fault.message());
  }

  // Uploads afresh, since the caller may have changed an argument.
  Status Load(size_t result_count) {
    WEFT_RETURN_IF_ERROR(first_mistake_);
    WEFT_ASSIGN_OR_RETURN(const WeftKernel* kernel,
                          FindKernel(*host.context(), op.kernel, op.place()));
    operands_.clear();
    Result<std::vector<AsyncValue>> uploaded = UploadArguments(*kernel, op.arguments);
    WEFT_RETURN_IF_ERROR(uploaded.status().At(op.place()));
    operands_ = *std::move(uploaded);
    if (function_ && function_->result_types().size() == result_count) return {};
    WEFT_ASSIGN_OR_RETURN(
        function_, LoadOneOp(*host.context(), {op.kernel, op.location, operands_, op.attributes},
                             result_count));
    return {};
  }

  // On this thread, a kernel that never returns could not be timed out.
  CallOutcome CallOnAnotherThread() {
    const Clock::time_point deadline = Clock::now() + timeout;
    if (cancel_delay == nanoseconds()) request.Cancel();
    AbandonableThread<CallOutcome> thread(
        [host = host.context(), function = *function_, arguments = operands_,
         request = request.Get(),
         deadline] { return CallAndWait(*host, function, arguments, request, deadline); });
    if (cancel_delay && !thread.EndsWithin(std::min(*cancel_delay, timeout))) request.Cancel();
    // The thread notices the deadline itself, unless it is inside the kernel or one of its tasks.
    if (thread.EndsWithin(deadline + kNoticePeriod - Clock::now())) return thread.Take();
    request.Cancel();
    thread.EndsWithin(kGracePeriod);
    return {std::vector<AsyncValue>(), "it or one of its tasks is still running"};
  }

  static constexpr std::chrono::milliseconds kNoticePeriod{200};

  const int64_t values_at_start_ = LiveAsyncValueCount();
  Status first_mistake_;
  std::optional<Function> function_;
  Guards guards_;
  std::vector<AsyncValue> operands_;  // The arguments, as the kernel was last given them.
  std::map<size_t, AsyncValue> downloads_;
};

KernelRunner::KernelRunner(std::string_view kernel_name, const HostContext* host,
                           std::source_location caller)
    : state_(std::make_unique<State>(kernel_name, host, caller)) {}

KernelRunner::~KernelRunner() = default;

std::string_view KernelRunner::name() const { return state_->op.kernel; }

KernelRunner& KernelRunner::AddKernels(
    const std::function<Status(KernelRegistry)>& register_kernels) {
  state_->WithHost([&](const HostContext& host) { return register_kernels(host.kernels()); });
  return *this;
}

KernelRunner& KernelRunner::AddPlugin(const std::filesystem::path& path) {
  state_->WithHost([&](const HostContext& host) { return LoadPlugin(host, path); });
  return *this;
}

KernelRunner& KernelRunner::AddModuleArg(std::string_view cuda_source,
                                         const std::vector<std::string>& options, int device) {
  state_->WithHost([&](const HostContext& host) -> Status {
    KernelRunner loader("weft_gpu.load_module", &host, state_->op.location);
    loader.SetTimeout(state_->timeout).AddStringAttribute(cuda_source).AddAttribute(device);
    loader.AddStringAttribute("cuda").AddStringAttribute("source.cu");
    loader.AddArrayAttribute<std::string>(options);
    const Result<gpu::Module> module = loader.TryRunAndGetResult<gpu::Module>();
    if (module.ok()) SetArgs(*module);
    return module.status();
  });
  return *this;
}

void KernelRunner::AppendArgument(AsyncValue value) {
  if (!value) {
    state_->Remember(state_->Error(StatusCode::kInvalidArgument,
                                   "was given an empty AsyncValue as argument ",
                                   state_->op.arguments.size()));
  }
  state_->op.arguments.push_back(std::move(value));
  state_->Unload();
}

KernelRunner& KernelRunner::AppendAttribute(internal::RunnerAttribute attribute) {
  state_->op.attributes.push_back(std::move(attribute));
  state_->Unload();
  return *this;
}

KernelRunner& KernelRunner::AddTypeAttribute(DType dtype) {
  return AppendAttribute({.kind = WEFT_ATTRIBUTE_TYPE, .dtype = dtype});
}

KernelRunner& KernelRunner::AddDenseAttribute(const Tensor& tensor) {
  const auto* bytes = static_cast<const char*>(tensor.data());
  const std::span<const int64_t> extents = tensor.shape().extents();
  return AppendAttribute({.kind = WEFT_ATTRIBUTE_DENSE,
                          .dtype = tensor.dtype(),
                          .bytes = {bytes, bytes + (tensor.size() * DTypeSize(tensor.dtype()))},
                          .shape = {extents.begin(), extents.end()}});
}

KernelRunner& KernelRunner::AddFunctionAttribute(std::string_view kernel_name) {
  return AppendAttribute({.kind = WEFT_ATTRIBUTE_FUNCTION, .bytes = std::string(kernel_name)});
}

KernelRunner& KernelRunner::AppendResource(std::string_view name, const AsyncValue& value) {
  state_->Remember(state_->request.Add(name, value));
  return *this;
}

KernelRunner& KernelRunner::SetTimeout(Seconds timeout) {
  state_->timeout = Bounded(timeout);
  return *this;
}

KernelRunner& KernelRunner::CancelAfter(Seconds delay) {
  state_->cancel_delay = Bounded(delay);
  return *this;
}

KernelRunner& KernelRunner::Cancel() {
  state_->request.Cancel();
  return *this;
}

Status KernelRunner::TryRun(size_t num_results) {
  WEFT_RETURN_IF_ERROR(state_->Run(num_results));
  return FirstError(*state_->results);
}

void KernelRunner::Run(size_t num_results) {
  if (const Status status = state_->Run(num_results); !status.ok()) throw StatusError(status);
}

Status KernelRunner::RunWhile(const std::function<bool()>& keep_running) {
  return state_->RunWhile(keep_running);
}

std::vector<Status> KernelRunner::diagnostics() const { return state_->diagnostics; }

Status KernelRunner::FinishAndCheckLeaks() { return state_->FinishAndCheckLeaks(); }

Result<AsyncValue> KernelRunner::Find(Role role, size_t index, const WeftType* type) const {
  const bool is_result = role == Role::kResult;
  if (is_result && !state_->results) {
    return state_->Error(StatusCode::kFailedPrecondition, "has no results: no run has finished");
  }
  const std::vector<AsyncValue>& values = is_result ? *state_->results : state_->op.arguments;
  const std::string_view noun = is_result ? "result " : "argument ";
  if (index >= values.size()) {
    return state_->Error(StatusCode::kOutOfRange, "has no ", noun, index, ": it has ",
                         values.size());
  }
  const AsyncValue& value = values[index];
  WEFT_RETURN_IF_ERROR(value.status());
  if (SameType(value.type(), type)) return value;
  if (is_result && value.Holds<gpu::DeviceTensor>() && SameType(type, TypeOf<Tensor>()))
    return state_->Downloaded(index, value.Get<gpu::DeviceTensor>());
  return state_->Error(StatusCode::kInvalidArgument, "has ", value.type()->name, " as ", noun,
                       index, ", but it was read as ", type->name);
}

}  // namespace weft
