// The devices, each with its primary context, and each thread's current one.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_DRIVER_CONTEXT_H_
#define WEFT_CPP_TESTS_GPU_FAKE_DRIVER_CONTEXT_H_

#include <array>
#include <cstddef>
#include <string>

#include "weft/cpp_tests/gpu/fake/driver/api.h"
#include "weft/cpp_tests/gpu/fake/driver/clock.h"

namespace weft::fake_cuda {

// The devices have the limits of sm_90.
inline constexpr int kArchitecture = 90;
inline constexpr std::array<unsigned, 3> kMaxGrid = {0x7fffffff, 65535, 65535};
inline constexpr std::array<unsigned, 3> kMaxBlock = {1024, 1024, 64};
inline constexpr unsigned kDefaultSharedBytes = 48 << 10;
inline constexpr int kMaxDevices = 8;

struct Context {
  int device = 0;
  int retained = 0;
  size_t memory_size = 0;
  size_t memory_used = 0;
  // Once this is set, the context's work is skipped.
  CUresult fault = CUDA_SUCCESS;
  // All that has been queued on its streams.
  Clock queued;

  CUcontext handle() { return reinterpret_cast<CUcontext>(this); }
  std::string Name() const { return "device " + std::to_string(device); }
  // Ends the call with the fault, if there is one.
  void RequireHealthy() const;
};

// These end the call unless there is such a context. All but the first also need it to be healthy.
Context& ContextOf(CUdevice device);
Context& ContextOf(CUcontext handle);
Context& CurrentContext();
void RequireCurrent(const Context& context, const char* owner);

// The devices are made on first need, which may be before cuInit.
int DeviceCount();

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_DRIVER_CONTEXT_H_
