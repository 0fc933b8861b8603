// The allocators and work queues that bef_executor's flags name.
#ifndef WEFT_TOOLS_DRIVER_HOST_CHOICES_H_
#define WEFT_TOOLS_DRIVER_HOST_CHOICES_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "weft/allocator.h"
#include "weft/host_context.h"

namespace weft::tools {

enum class AllocatorType : uint8_t { kLeakCheck, kMalloc, kProfiled, kFixedSize };

class DriverAllocator {
 public:
  explicit DriverAllocator(AllocatorType type);

  std::string_view description() const;
  std::shared_ptr<Allocator> allocator() const { return counted_; }

  // Prints what this type prints at exit; call it after the host has gone. Returns false if it is
  // the leak checker, and a buffer or an async value is still alive.
  bool Finish() const;

 private:
  AllocatorType type_;
  std::shared_ptr<LeakCheckAllocator> counted_;
};

// Reads "s", "mstd", "mstd:N" or "mstd:N,M", with N and M at least 1.
std::optional<HostOptions> ParseWorkQueueType(std::string_view text);

std::string DescribeWorkQueue(const HostOptions& options, const HostContext& host);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_DRIVER_HOST_CHOICES_H_
