#ifndef WEFT_HOST_CONTEXT_KERNEL_TABLE_H_
#define WEFT_HOST_CONTEXT_KERNEL_TABLE_H_

#include <atomic>
#include <memory_resource>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "weft/abi.h"
#include "weft/host_context/device_backend.h"
#include "weft/status.h"

// A host's kernels by name. It keeps checked copies of the descriptors, in the current version's
// layout, at addresses that never change. Thread-safe.
struct WeftRegistry {
 public:
  weft::Status Add(const WeftKernel& kernel);
  // Null if there is none.
  const WeftKernel* Find(std::string_view name) const;
  // Sorted by name.
  std::vector<const WeftKernel*> List() const;

  // Null until GPU kernels are registered.
  const weft::DeviceBackend* device_backend() const {
    return device_backend_.load(std::memory_order_acquire);
  }
  void set_device_backend(const weft::DeviceBackend* backend) { device_backend_ = backend; }

 private:
  weft::Status CheckTypes(std::span<const WeftValueSpec* const> specs) const;
  template <typename T>
  T* Copy(const T& original);
  template <typename Spec>
  const Spec* const* CopyAll(const Spec* const* specs, size_t count);
  const char* CopyText(std::string_view text);

  std::atomic<const weft::DeviceBackend*> device_backend_ = nullptr;
  mutable std::mutex mutex_;
  std::pmr::monotonic_buffer_resource arena_;
  absl::flat_hash_map<std::string_view, const WeftKernel*> kernels_;
  absl::flat_hash_map<std::string_view, const WeftType*> types_;
};

namespace weft {

using KernelTable = WeftRegistry;

// The specs of a kernel's operands or results, seen as one spec for each of an op's values.
class ValueSpecs {
 public:
  static ValueSpecs Operands(const WeftKernel& kernel) {
    return ValueSpecs({kernel.operands, kernel.operand_count});
  }
  static ValueSpecs Results(const WeftKernel& kernel) {
    return ValueSpecs({kernel.results, kernel.result_count});
  }

  bool variadic() const {
    return !specs_.empty() && (specs_.back()->flags & WEFT_VALUE_VARIADIC) != 0;
  }
  size_t fixed_count() const { return specs_.size() - (variadic() ? 1 : 0); }
  // Null past the end.
  const WeftValueSpec* At(size_t index) const {
    if (index < fixed_count()) return specs_[index];
    return variadic() ? specs_.back() : nullptr;
  }
  std::span<const WeftValueSpec* const> all() const { return specs_; }

 private:
  explicit ValueSpecs(std::span<const WeftValueSpec* const> specs) : specs_(specs) {}

  std::span<const WeftValueSpec* const> specs_;
};

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_KERNEL_TABLE_H_
