// Runs one kernel alone, for tests:
//
//   EXPECT_EQ(KernelRunner("tfrt.add.i32").SetArgs(1, 2).RunAndGetResult<int32_t>(), 3);
//
// weft/kernel_runner_matchers.h and weft/kernel_runner_benchmark.h connect it to GoogleTest and
// Google Benchmark. It is part of weft-testing.
#ifndef WEFT_KERNEL_RUNNER_H_
#define WEFT_KERNEL_RUNNER_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// IWYU pragma: begin_exports
#include "weft/gpu.h"
#include "weft/runtime.h"
#include "weft/tensor.h"
// IWYU pragma: end_exports
#include "weft/internal/runner_attribute.h"

namespace weft {

// Loads a program whose only op is the kernel, so the kernel is checked and run as in any other.
//
// Errors: the Try...() methods return a status. The others throw StatusError, which fails a
// GoogleTest test. A mistake in a Set...() or Add...() call is reported by every later run.
//
// Thread safety: Cancel() may be called from any thread, and the rest from one at a time.
class WEFT_EXPORT KernelRunner {
 public:
  // Without `host`, it owns one that has 4 threads, 4 blocking threads and every built-in and test
  // kernel, and that prints diagnostics on stderr. A given `host` must outlive the runner.
  explicit KernelRunner(std::string_view kernel_name, const HostContext* host = nullptr,
                        std::source_location caller = std::source_location::current());
  KernelRunner(const KernelRunner&) = delete;
  KernelRunner& operator=(const KernelRunner&) = delete;
  ~KernelRunner();

  // Registers `kFunction` under the runner's kernel name.
  template <auto kFunction>
  KernelRunner& AddKernel(const KernelOptions& options = {}) {
    return AddKernels(
        [&](KernelRegistry registry) { return registry.Add<kFunction>(name(), options); });
  }
  KernelRunner& AddKernels(const std::function<Status(KernelRegistry)>& register_kernels);
  KernelRunner& AddPlugin(const std::filesystem::path& path);

  // Appends arguments. Text becomes a std::string, and `long long` an int64_t. An AsyncValue is
  // passed as it is, so it may be pending or failed. Each run uploads a Tensor where the kernel
  // takes a gpu::DeviceTensor.
  template <typename... Args>
  KernelRunner& SetArgs(Args&&... values) {
    (AppendArgument(ToValue(std::forward<Args>(values))), ...);
    return *this;
  }
  // Compiles CUDA source with NVRTC's `options`, and appends it as a gpu::Module.
  KernelRunner& AddModuleArg(std::string_view cuda_source,
                             const std::vector<std::string>& options = {}, int device = 0);
  // Changes to it are seen by later runs.
  template <typename T>
  T& GetArgAt(size_t index) {
    return Checked(Role::kArgument, index, TypeOf<T>()).template Get<T>();
  }

  // Each of these appends an attribute. The kernel's parameters take them in that order.
  template <typename T>
  KernelRunner& AddAttribute(const T& value) {
    return AppendAttribute(internal::RunnerAttribute::Of(value));
  }
  KernelRunner& AddStringAttribute(std::string_view text) {
    return AddAttribute(std::string(text));
  }
  template <typename T>
  KernelRunner& AddArrayAttribute(std::span<const T> values) {
    internal::RunnerAttribute array = {.kind = WEFT_ATTRIBUTE_ARRAY};
    for (const T& value : values) array.elements.push_back(internal::RunnerAttribute::Of(value));
    return AppendAttribute(std::move(array));
  }
  template <typename T>
  KernelRunner& AddArrayAttribute(std::initializer_list<T> values) {
    return AddArrayAttribute(std::span(values.begin(), values.size()));
  }
  KernelRunner& AddTypeAttribute(DType dtype);
  // Copies the elements.
  KernelRunner& AddDenseAttribute(const Tensor& tensor);
  // A function that does what the registered kernel `kernel_name` does. If that is variadic, the
  // function has as many arguments or results as the run has.
  KernelRunner& AddFunctionAttribute(std::string_view kernel_name);

  // These construct what ExecutionContext::RequestData and FindResource give.
  template <typename T, typename... Args>
  KernelRunner& AddRequestContextData(Args&&... arguments) {
    return AddResource<T>(internal::RequestDataName<T>(), std::forward<Args>(arguments)...);
  }
  template <typename T, typename... Args>
  KernelRunner& AddResource(std::string_view name, Args&&... arguments) {
    return AppendResource(name, MakeValue<T>(std::forward<Args>(arguments)...));
  }

  // A run that lasts longer, 30 s unless set, is cancelled and gives DEADLINE_EXCEEDED.
  KernelRunner& SetTimeout(std::chrono::duration<double> timeout);
  // Cancels every run that is still going after `delay`.
  KernelRunner& CancelAfter(std::chrono::duration<double> delay);
  // Cancels the run in progress, or else the next one.
  KernelRunner& Cancel();

  // Drops earlier results, runs the kernel, and waits for its results and every task it queued.
  // Returns why it could not run or finish, or else the error of the first result that failed. The
  // failure of a kernel with no results is seen only on the runner's own host.
  //
  // It also waits for the kernel's work on a GPU. It fails if that faults, or writes just outside a
  // tensor or scratch block that the kernel allocated. Each byte of those starts as 0xFF.
  Status TryRun(size_t num_results);
  // The same, but an error that a result holds is left for GetResultAt to throw.
  void Run(size_t num_results);

  // Valid until the next run or the runner's end. A gpu::DeviceTensor may be read as a Tensor.
  template <typename T>
  const T& GetResultAt(size_t index) const {
    return Checked(Role::kResult, index, TypeOf<T>()).template Get<T>();
  }
  template <typename T>
  Result<T> TryGetResultAt(size_t index) const {
    WEFT_RETURN_IF_ERROR(Find(Role::kResult, index, TypeOf<T>()).status());
    return GetResultAt<T>(index);
  }

  template <typename T>
  const T& RunAndGetResult() {
    Run(1);
    return GetResultAt<T>(0);
  }
  template <typename T>
  Result<T> TryRunAndGetResult() {
    WEFT_RETURN_IF_ERROR(TryRun(1));
    return TryGetResultAt<T>(0);
  }
  template <typename... Ts>
  std::tuple<Ts...> RunAndGetResults() {
    Run(sizeof...(Ts));
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return std::tuple<Ts...>{GetResultAt<Ts>(I)...};
    }(std::index_sequence_for<Ts...>());
  }

  // What the last run reported to the runner's own host.
  std::vector<Status> diagnostics() const;

  // Destroys the runner's values and its own host, so it cannot run again. Fails if there are then
  // more async values in the process than when it was made, or if a buffer has not come back.
  Status FinishAndCheckLeaks();

  // Runs the kernel for as long as `keep_running` says, up to the first error. Each run is a plain
  // call on this thread, with no timeout and as many results as the kernel declares. It waits for
  // the GPU if an argument or a result is there, and does not look for overruns.
  Status RunWhile(const std::function<bool()>& keep_running);

  std::string_view name() const;

 private:
  class State;
  enum class Role : uint8_t { kArgument, kResult };

  template <typename Arg>
  static AsyncValue ToValue(Arg&& value) {
    using T = std::decay_t<Arg>;
    if constexpr (std::is_base_of_v<AsyncValue, T>) {
      return std::forward<Arg>(value);
    } else if constexpr (std::is_same_v<T, char*> || std::is_same_v<T, const char*> ||
                         std::is_same_v<T, std::string_view>) {
      return MakeValue<std::string>(value);
    } else {
      return MakeValue<internal::ProgramType<T>>(std::forward<Arg>(value));
    }
  }

  void AppendArgument(AsyncValue value);
  KernelRunner& AppendAttribute(internal::RunnerAttribute attribute);
  KernelRunner& AppendResource(std::string_view name, const AsyncValue& value);
  // The value, if there is one at `index` and it holds a `type`.
  Result<AsyncValue> Find(Role role, size_t index, const WeftType* type) const;
  AsyncValue Checked(Role role, size_t index, const WeftType* type) const {
    return *Find(role, index, type);
  }

  std::unique_ptr<State> state_;
};

}  // namespace weft

#endif  // WEFT_KERNEL_RUNNER_H_
