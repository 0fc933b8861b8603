// Test kernels that look at their surroundings: resources, request data, locations and threads.
#include <pthread.h>

#include <array>
#include <atomic>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "weft/kernels/print.h"
#include "weft/kernels/test/families.h"

namespace weft::test_kernels {
namespace {

class TestResource {
 public:
  TestResource() { PrintLine({"Allocated TestResource"}); }
  ~TestResource() { Destroy(); }

  void Destroy() {
    if (alive_.exchange(false)) PrintLine({"Destroyed TestResource"});
  }

 private:
  std::atomic<bool> alive_ = true;
};

Chain AllocateResource(Output<TestResource> /*resource*/) { return {}; }

Chain DeallocateResource(TestResource& resource) {
  resource.Destroy();
  PrintLine({"tfrt_test.deallocate_resource done"});
  return {};
}

// Gives an allocator's leak check something to find.
void LeakOneInt32(ExecutionContext context) {
  [[maybe_unused]] const std::byte* leaked =
      context.Allocate(sizeof(int32_t), alignof(int32_t)).release();
}

// Its name says how many were made before it on the same host.
struct SharedContext {
  explicit SharedContext(std::atomic<int>& made)
      : name("sample_shared_context" + std::to_string(made++)) {}
  std::string name;
};

std::pair<std::string, Chain> UseSharedContext(ExecutionContext context) {
  auto& made = context.GetOrCreateResource<std::atomic<int>>("tfrt_test.made", Scope::kHost);
  return {context.GetOrCreateResource<SharedContext>("tfrt_test.shared", Scope::kHost, made).name,
          {}};
}

template <typename T>
Result<T> GetRequestData(ExecutionContext context) {
  if (const T* data = context.RequestData<T>()) return *data;
  return Status(StatusCode::kNotFound,
                "the request has no data of type " + std::string(TypeName<T>()));
}

// Removes a prefix 0x, 0b, 0o or 0 from `digits`, and gives the radix that it stands for.
int ConsumeRadix(std::string_view& digits) {
  if (digits.size() < 2 || digits[0] != '0') return 10;
  constexpr std::string_view kLetters = "xXbBoO";
  constexpr std::array kRadixes = {16, 2, 8};
  const size_t letter = kLetters.find(digits[1]);
  if (letter == std::string_view::npos) return 8;
  digits.remove_prefix(2);
  return kRadixes[letter / 2];
}

template <typename T>
Result<T> ParseInteger(std::string_view text) {
  const bool negative = text.starts_with('-');
  std::string_view digits = text.substr(negative ? 1 : 0);
  const int radix = ConsumeRadix(digits);
  uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), magnitude, radix);
  T value = 0;
  if (error != std::errc() || end != digits.end() ||
      __builtin_mul_overflow(magnitude, negative ? -1 : 1, &value)) {
    return Status(StatusCode::kInternal, "Cannot convert " + std::string(text) + " to target int");
  }
  return value;
}

struct SumEverySource {
  template <typename T>
  static Result<T> Run(StringAttribute text, ArrayAttribute<T> terms, ExecutionContext context) {
    WEFT_ASSIGN_OR_RETURN(T sum, ParseInteger<T>(*text));
    for (const T term : terms) sum = WrappingAdd(sum, term);
    WEFT_ASSIGN_OR_RETURN(const T data, GetRequestData<T>(context));
    const T* resource = context.FindResource<T>("val");
    if (resource == nullptr) {
      return Status(StatusCode::kNotFound, "the request has no resource named 'val'");
    }
    return WrappingAdd(WrappingAdd(sum, data), *resource);
  }
};

Chain PrintDebugInfo(ExecutionContext context) {
  PrintLine({context.debug_name().value_or("Kernel has no debug info")});
  return {};
}

struct SeenOps {
  std::mutex mutex;
  std::map<const void*, std::string> names;
};

Result<Chain> CheckUniqueLocation(StringAttribute name, ExecutionContext context) {
  auto& seen = context.GetOrCreateResource<SeenOps>("tfrt_test.seen_ops", Scope::kProgram);
  const std::lock_guard lock(seen.mutex);
  if (seen.names.try_emplace(context.op_identity(), *name).first->second == *name) return Chain();
  return Status(
      StatusCode::kInternal,
      "duplicate locations " + std::to_string(reinterpret_cast<uintptr_t>(context.op_identity())));
}

int32_t GetThreadId() {
  static std::atomic<int32_t> next_id = 0;
  thread_local const int32_t id = next_id++;
  return id;
}

std::string CurrentDateAndTime() {
  const std::time_t now = std::time(nullptr);
  std::tm fields{};
  gmtime_r(&now, &fields);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &fields)};
}

Chain Log(const std::string& message, ExecutionContext context) {
  const Location place = context.location();
  const std::string prefix = " " + CurrentDateAndTime() + " " + std::to_string(pthread_self()) +
                             " " + std::string(place.file) + ":" + std::to_string(place.line) +
                             "] ";
  std::fflush(stdout);  // Keeps the order where both streams go to one file.
  for (const bool conditional : {false, true}) {
    for (const std::string_view level : {"INFO", "WARNING", "ERROR"}) {
      PrintLine({level.substr(0, 1), prefix, conditional ? "from TFRT_LOG_IF(" : "from TFRT_LOG(",
                 level, conditional ? ", true): " : "): ", message},
                stderr);
    }
  }
  return {};
}

}  // namespace

void AddContextKernels(KernelAdder& kernels) {
  kernels.AddForTypes<SumEverySource>("tfrt_test.sum_array_attr", TypeList<int32_t, int64_t>(), 0);
  kernels.Add({
      {"tfrt_test.allocate_resource", kKernel<&AllocateResource>},
      {"tfrt_test.deallocate_resource", kKernel<&DeallocateResource>},
      {"tfrt_test.memory_leak_one_int32", kKernel<&LeakOneInt32>},
      {"tfrt_test.use_sample_shared_context", kKernel<&UseSharedContext>},
      {"tfrt_test.get_request_context_data.i32", kKernel<&GetRequestData<int32_t>>},
      {"tfrt_test.print_debug_info", kKernel<&PrintDebugInfo>},
      {"tfrt_test.unique_loc", kKernel<&CheckUniqueLocation>},
      {"tfrt_test.get_thread_id", kKernel<&GetThreadId>},
      {"tfrt_test.logging", kKernel<&Log>},
  });
}

}  // namespace weft::test_kernels
