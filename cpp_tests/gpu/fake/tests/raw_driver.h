// A fixture for tests that call the driver themselves.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_TESTS_RAW_DRIVER_H_
#define WEFT_CPP_TESTS_GPU_FAKE_TESTS_RAW_DRIVER_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <source_location>
#include <string>
#include <vector>

#include "weft/cpp_tests/gpu/fake/support.h"
#include "weft/gpu/driver/driver.h"

#define WEFT_OTHER_DRIVER_FUNCTIONS(X) \
  X(cuCtxSynchronize)                  \
  X(cuLaunchHostFunc)                  \
  X(cuMemAlloc)                        \
  X(cuMemAllocAsync)                   \
  X(cuMemFree)                         \
  X(cuMemGetInfo)                      \
  X(cuModuleGetFunction)

namespace weft::fake_cuda {

struct OtherFunctions {
  WEFT_OTHER_DRIVER_FUNCTIONS(WEFT_DECLARE_FUNCTION)
};

// Fails the test unless the call succeeded.
void Ok(CUresult result, std::source_location where = std::source_location::current());

struct Geometry {
  unsigned blocks = 1, threads = 1, shared_bytes = 0;
};

// The driver's functions are its members. Device 0 is current, and `a` and `b` are non-blocking
// streams on it. What a test makes is left to the end of the process.
class RawDriver : public testing::Test, protected gpu::Driver, protected OtherFunctions {
 protected:
  static constexpr size_t kBytes = 64;

  void SetUp() override;

  CUcontext Retain(int device);
  CUstream NewStream(unsigned flags = CU_STREAM_NON_BLOCKING);
  CUevent Record(CUstream stream, unsigned flags = CU_EVENT_DISABLE_TIMING);
  void Order(CUstream first, CUstream second) { Ok(cuStreamWaitEvent(second, Record(first), 0)); }
  CUdeviceptr Allocate(size_t bytes = kBytes);
  char* AllocatePinned(size_t bytes = kBytes);
  void Write(CUstream stream, CUdeviceptr to, size_t bytes = kBytes, unsigned char value = 1) {
    Ok(cuMemsetD8Async(to, value, bytes, stream));
  }
  void Read(CUstream stream, CUdeviceptr from, size_t bytes = kBytes) {
    Ok(cuMemcpyDtoDAsync(Allocate(bytes), from, bytes, stream));
  }
  template <typename T>
  std::vector<T> Fetch(CUdeviceptr from, size_t count) {
    std::vector<T> values(count);
    Ok(cuMemcpyDtoHAsync(values.data(), from, count * sizeof(T), a));
    Ok(cuStreamSynchronize(a));
    return values;
  }

  // For the current device.
  std::string Compile(const std::string& source, std::vector<std::string> options = {});
  CUmodule Load(const std::string& image);
  CUfunction Find(CUmodule module, const char* name);
  template <typename... Args>
  CUresult Launch(CUfunction kernel, CUstream stream, Geometry size, Args... arguments) {
    void* addresses[] = {&arguments..., nullptr};
    return cuLaunchKernel(kernel, size.blocks, 1, 1, size.threads, 1, 1, size.shared_bytes, stream,
                          addresses, nullptr);
  }
  // Has `add(int* to, const int* from, int value, int stride)`, for each thread's element.
  CUmodule LoadAdd();
  CUresult Add(CUstream stream, CUdeviceptr to, CUdeviceptr from, int value, unsigned count = 16,
               int stride = 1);

  CUstream a = nullptr, b = nullptr;

 private:
  CUfunction add_ = nullptr;
};

// For tests that do what a real driver must not be given.
class FakeDriver : public RawDriver {
 protected:
  void SetUp() override {
    WEFT_SKIP_WITHOUT_FAKE();
    RawDriver::SetUp();
  }

  // There has been exactly one since the last check.
  static void ExpectViolation(const std::string& text,
                              std::source_location where = std::source_location::current());
};

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_TESTS_RAW_DRIVER_H_
