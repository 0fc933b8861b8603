// The memory that one run of a kernel touches.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_DRIVER_KERNEL_MEMORY_H_
#define WEFT_CPP_TESTS_GPU_FAKE_DRIVER_KERNEL_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "weft/cpp_tests/gpu/fake/driver/allocation.h"
#include "weft/cpp_tests/gpu/fake/kernels/emulator.h"

namespace weft::fake_cuda {

// The allocation that has all of these bytes, if a kernel of the op's device can reach it.
std::shared_ptr<Allocation> AllocationForKernel(const Op& op, const void* start, size_t size);

class KernelMemory final : public GlobalMemory {
 public:
  explicit KernelMemory(const Op& op) : op_(op) {}

  // Without the lock.
  bool Access(const void* start, size_t size, bool writes) override;
  // Checks the accesses for races.
  void Commit();

  // Whether the kernel was stopped for a violation, and not for a fault of its own.
  bool violated() const { return violated_; }

 private:
  struct Touched {
    std::shared_ptr<Allocation> allocation;
    // For each byte, its Touch values. Those outside [begin, end) are zero.
    std::unique_ptr<uint8_t, decltype(&std::free)> marks;
    size_t begin = SIZE_MAX, end = 0;
  };
  Touched* Find(const void* start, size_t size);

  const Op& op_;
  std::vector<Touched> touched_;
  bool violated_ = false;
};

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_DRIVER_KERNEL_MEMORY_H_
