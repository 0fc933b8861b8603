#include "weft/tools/driver/host_choices.h"

#include <atomic>
#include <cstddef>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "weft/tools/common/files.h"

namespace weft::tools {
namespace {

// Gives out 1 KiB over its whole life, so that a test can run out of memory.
class FixedSizeAllocator final : public Allocator {
 public:
  void* Allocate(size_t size, size_t alignment) noexcept override {
    size_t left = left_;
    while (size > kLargestUncounted) {
      if (size > left) return nullptr;
      if (left_.compare_exchange_weak(left, left - size)) break;
    }
    return source_->Allocate(size, alignment);
  }
  void Deallocate(void* memory, size_t size, size_t alignment) noexcept override {
    source_->Deallocate(memory, size, alignment);
  }

 private:
  static constexpr size_t kLargestUncounted = 32;

  std::atomic<size_t> left_ = 1024;
  std::shared_ptr<Allocator> source_ = MakeMallocAllocator();
};

bool ParseCount(std::string_view text, int& count) {
  return absl::SimpleAtoi(text, &count) && count > 0;
}

}  // namespace

DriverAllocator::DriverAllocator(AllocatorType type)
    : type_(type),
      counted_(std::make_shared<LeakCheckAllocator>(type == AllocatorType::kFixedSize
                                                        ? std::make_shared<FixedSizeAllocator>()
                                                        : MakeMallocAllocator())) {}

std::string_view DriverAllocator::description() const {
  switch (type_) {
    case AllocatorType::kLeakCheck:
      return "memory leak check allocator";
    case AllocatorType::kMalloc:
      return "malloc";
    case AllocatorType::kProfiled:
      return "profiled allocator based on malloc";
    case AllocatorType::kFixedSize:
      return "fixed size malloc";
  }
  return {};
}

bool DriverAllocator::Finish() const {
  const LeakCheckAllocator::Statistics counts = counted_->statistics();
  const bool checks = type_ == AllocatorType::kLeakCheck;
  const bool leaked_memory = checks && counts.live_allocations != 0;
  const int64_t leaked_values = checks ? LiveAsyncValueCount() : 0;
  if (leaked_memory || type_ == AllocatorType::kProfiled) {
    Print(absl::StrCat("HostAllocator profile:\n",                                    //
                       "  allocations made: ", counts.total_allocations, "\n",        //
                       "  allocations at the peak: ", counts.peak_allocations, "\n",  //
                       "  allocations alive: ", counts.live_allocations, "\n",        //
                       "  bytes at the peak: ", counts.peak_bytes, "\n",              //
                       "  bytes alive: ", counts.live_bytes, "\n"));
  }
  if (leaked_memory) {
    Print(absl::StrCat("Memory leak detected: ", counts.live_allocations, " alive allocations, ",
                       counts.live_bytes, " alive bytes\n"));
  }
  if (leaked_values != 0) {
    Print(absl::StrCat("Async value leak detected: ", leaked_values, " alive values\n"));
  }
  return !leaked_memory && leaked_values == 0;
}

std::optional<HostOptions> ParseWorkQueueType(std::string_view text) {
  HostOptions options{.single_threaded_queue = text == "s"};
  if (text == "s" || text == "mstd") return options;
  if (!absl::ConsumePrefix(&text, "mstd:")) return std::nullopt;
  const size_t comma = text.find(',');
  const bool valid = ParseCount(text.substr(0, comma), options.threads) &&
                     (comma == std::string_view::npos ||
                      ParseCount(text.substr(comma + 1), options.blocking_threads));
  return valid ? std::optional(std::move(options)) : std::nullopt;
}

std::string DescribeWorkQueue(const HostOptions& options, const HostContext& host) {
  if (options.single_threaded_queue) return "single-threaded";
  return absl::StrCat("Multi-threaded C++ work queue (", host.threads(), " threads, ",
                      options.blocking_threads, " blocking threads)");
}

}  // namespace weft::tools
