// Device and page-locked memory, with a history of who has touched each byte.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_DRIVER_ALLOCATION_H_
#define WEFT_CPP_TESTS_GPU_FAKE_DRIVER_ALLOCATION_H_

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "weft/cpp_tests/gpu/fake/driver/context.h"
#include "weft/cpp_tests/gpu/fake/driver/scheduler.h"

namespace weft::fake_cuda {

enum class Touch : uint8_t { kRead = 1, kWrite = 2 };

// Ops run in an order that their clocks allow. So each need only be checked against those that have
// run, and a race is found whichever of the two runs first.
class Allocation {
 public:
  enum class Kind : uint8_t { kDevice, kPooled, kPinned };

  // Ends the call if the device has too little left.
  static std::shared_ptr<Allocation> Make(Kind kind, Context& context, size_t size);
  // The one that has this byte, or null. It also finds those that were freed lately.
  static std::shared_ptr<Allocation> At(const void* address);
  static size_t PinnedBytes();

  Allocation(Kind kind, Context& context, size_t size);

  std::byte* data() const { return data_.get(); }
  bool pinned() const { return kind == Kind::kPinned; }
  bool Contains(const void* start, size_t bytes) const {
    const size_t offset = reinterpret_cast<uintptr_t>(start) - reinterpret_cast<uintptr_t>(data());
    return offset < size && bytes <= size - offset;
  }
  bool ReachableFrom(const Context& user) const { return pinned() || &user == &context; }
  std::string Name() const;

  // Each reports a violation, and returns false, unless `op` may do this.
  bool CheckAlive(const Op& op) const;
  bool Access(const Op& op, Touch touch, const void* start, size_t bytes);

  // The host has asked for it to be freed, so its size is available again.
  void Release();
  bool released() const { return released_; }
  // The free itself.
  void Free(const Op& op);

  const Kind kind;
  Context& context;
  const size_t size;
  // The stream-ordered allocation, if it is one.
  Epoch birth;
  // Whether a kernel has touched it, after which a change cannot be blamed on the host.
  bool mapped = false;

 private:
  struct Use {
    Epoch epoch;
    const std::string* who = nullptr;
  };
  struct History {
    Use write;
    std::vector<Use> reads;  // The last on each timeline, since the write.
  };
  using Histories = std::map<size_t, History>;

  Histories::iterator SplitAt(size_t offset);
  bool Record(const Op& op, const char* verb, Touch touch, size_t begin, size_t end);

  std::unique_ptr<std::byte, decltype(&std::free)> data_;
  // Each is for the bytes from its key to the next.
  Histories histories_ = {{0, {}}};
  bool released_ = false;
  const std::string* freed_by_ = nullptr;
};

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_DRIVER_ALLOCATION_H_
