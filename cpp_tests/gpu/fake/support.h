// For tests that run on the fake driver and on a real one. With this linked in, a violation fails
// the test in which it happens, each test starts with Control::Reset, and XDG_CACHE_HOME is a new
// temporary folder.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_SUPPORT_H_
#define WEFT_CPP_TESTS_GPU_FAKE_SUPPORT_H_

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "weft/cpp_tests/gpu/fake/control.h"  // IWYU pragma: export
#include "weft/kernel_runner_matchers.h"      // IWYU pragma: export

// For a test's body or its SetUp. Unlike WEFT_SKIP_WITHOUT_GPU, these need only the driver.
#define WEFT_SKIP_WITHOUT_GPUS(count)                                                             \
  if (const std::string weft_reason = ::weft::fake_cuda::WhyNotGpus(count); !weft_reason.empty()) \
  GTEST_SKIP() << weft_reason
// It does not start the driver.
#define WEFT_SKIP_WITHOUT_FAKE()                   \
  if (::weft::fake_cuda::FindControl() == nullptr) \
  GTEST_SKIP() << "this test needs the fake CUDA driver"

namespace weft::fake_cuda {

// Empty if there are that many. It starts the driver.
std::string WhyNotGpus(int count);

// Only after WEFT_SKIP_WITHOUT_FAKE.
inline Control& Fake() { return *FindControl(); }

// While it lives, the fake starts no work. On a real driver it does nothing.
class PausedDevices {
 public:
  PausedDevices();
  PausedDevices(const PausedDevices&) = delete;
  PausedDevices& operator=(const PausedDevices&) = delete;
  ~PausedDevices();
};

// Runs `body` in a new process, and fails the test if it fails there. That process first runs the
// test, and no other, up to this call; the fake reads its environment variables when it is started.
void InFreshProcess(const std::function<void()>& body);

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_SUPPORT_H_
