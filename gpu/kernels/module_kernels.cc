// weft_gpu.load_module.
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "weft/gpu.h"
#include "weft/gpu/kernels/families.h"
#include "weft/gpu/kernels/shared_modules.h"

namespace weft::gpu {
namespace {

// One op's module, which is loaded on first use. Thread-safe.
class LazyModule {
 public:
  LazyModule(ModuleSource source, int device) : source_(std::move(source)), device_(device) {}

  AsyncValueRef<Module> Get(const ExecutionContext& context) {
    if (is_settled_.load(std::memory_order_acquire)) [[likely]]
      return settled_;
    return Join(context);
  }

 private:
  // A load belongs to every call that waits for it, so cancelling the first does not stop it. That
  // also lets calls whose deadline is shorter than a compilation succeed in the end.
  [[gnu::noinline]] AsyncValueRef<Module> Join(const ExecutionContext& context) {
    std::unique_lock lock(mutex_);
    if (is_settled_.load(std::memory_order_relaxed)) return settled_;
    AsyncValueRef<Module> value = waiters_.emplace_back().value();
    if (waiters_.size() > 1) return value;
    lock.unlock();
    try {
      context.EnqueueBlocking([this] { Load(); });
    } catch (...) {
      Finish(CurrentExceptionStatus(), false);
    }
    return value;
  }

  void Load() {
    try {
      shared_ = LoadSharedModule(source_, device_);
      Finish(MakeValue<Module>(*shared_), true);
    } catch (...) {
      // Only a mistake in the source is sure to happen again.
      const Status error = CurrentExceptionStatus();
      Finish(error, error.code() == StatusCode::kInvalidArgument);
    }
  }

  void Finish(const AsyncValueRef<Module>& outcome, bool is_final) {
    std::unique_lock lock(mutex_);
    if (is_final) {
      settled_ = outcome;
      is_settled_.store(true, std::memory_order_release);
    }
    std::vector<Promise<Module>> waiters = std::exchange(waiters_, {});
    lock.unlock();
    for (Promise<Module>& waiter : waiters) waiter.Forward(outcome);
  }

  const ModuleSource source_;
  const int device_;
  std::shared_ptr<const Module> shared_;
  std::atomic<bool> is_settled_ = false;
  AsyncValueRef<Module> settled_;

  std::mutex mutex_;
  std::vector<Promise<Module>> waiters_;  // Not empty while a load is under way.
};

Status Invalid(const auto&... parts) {
  return {StatusCode::kInvalidArgument, absl::StrCat(parts...)};
}

Result<ModuleFormat> ParseFormat(std::string_view format) {
  if (format == "cuda") return ModuleFormat::kCuda;
  if (format == "ptx") return ModuleFormat::kPtx;
  if (format == "cubin") return ModuleFormat::kCubin;
  return Invalid(R"(the format must be "cuda", "ptx" or "cubin", but is ")", format, "\"");
}

Result<std::vector<std::string>> ParseOptions(AnyAttribute array) {
  if (array.kind() != WEFT_ATTRIBUTE_ARRAY)
    return Invalid("the options must be an array of strings, but are ", array.Describe());
  std::vector<std::string> options;
  for (size_t i = 0; i < array.size(); ++i) {
    if (array[i].kind() != WEFT_ATTRIBUTE_STRING)
      return Invalid("option ", i, " must be a string, but is ", array[i].Describe());
    if (absl::StrContains(options.emplace_back(array[i].AsString()), '\0'))
      return Invalid("option ", i, " has a null character");
  }
  return options;
}

struct ModuleOp {
  // In name order. The binder has already checked them against LoadModule's parameters.
  enum : uint8_t { kCode, kDevice, kFormat, kName, kOptions, kAttributeCount };

  static Result<ModuleOp> Prepare(RemainingAttributes attributes) {
    if (attributes.size() != kAttributeCount)
      return Invalid("it takes only the attributes code, device, format, name and options");
    ModuleSource source = {.code = attributes[kCode].AsString(),
                           .name = std::string(attributes[kName].AsString())};
    WEFT_ASSIGN_OR_RETURN(source.format, ParseFormat(attributes[kFormat].AsString()));
    WEFT_ASSIGN_OR_RETURN(source.options, ParseOptions(attributes[kOptions]));
    if (source.format != ModuleFormat::kCuda && !source.options.empty())
      return Invalid(R"(the options are NVRTC's, so only the format "cuda" may have any)");
    return ModuleOp{
        std::make_unique<LazyModule>(std::move(source), attributes[kDevice].As<int32_t>())};
  }

  std::unique_ptr<LazyModule> module;
};

AsyncValueRef<Module> LoadModule(StringAttribute /*code*/, Attribute<int32_t> /*device*/,
                                 StringAttribute /*format*/, StringAttribute /*name*/,
                                 AnyAttribute /*options*/, Prepared<ModuleOp> op,
                                 ExecutionContext context) {
  return op->module->Get(context);
}

}  // namespace

void AddModuleKernels(KernelRegistry registry) {
  internal::ThrowIfError(registry.Add<&LoadModule>(
      "weft_gpu.load_module",
      {.attribute_names = {"code", "device", "format", "name", "options"}}));
}

}  // namespace weft::gpu
