#include "weft/cpp_tests/gpu/fake/driver/api.h"

#include <cstdio>
#include <cstdlib>

#include "weft/cpp_tests/gpu/fake/driver/scheduler.h"

namespace weft::fake_cuda {
namespace {

// Not a status that weft's programs use, so a test that expects one of those still fails.
constexpr int kViolationExitStatus = 86;

constinit thread_local std::string_view current_call;

}  // namespace

void ReportViolation(const std::string& message) {
  std::fprintf(stderr, "fake CUDA driver: violation: %s\n", message.c_str());
  if (!The<Calls>().collects_violations) std::_Exit(kViolationExitStatus);
  The<Calls>().violations.push_back(message);
}

void Violate(CUresult result, const std::string& message) {
  ReportViolation(CurrentCall() + ": " + message);
  throw Refusal{result};
}

std::string CurrentCall() { return std::string(current_call); }

void NoteBlockingCall() {
  The<Calls>().functions[CurrentCall()].blocked_threads.insert(std::this_thread::get_id());
}

uint64_t Setting(const char* variable, uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::strtoull(text, nullptr, 10);
}

void Enter(std::string_view symbol, Needs needs) {
  current_call = symbol.substr(0, symbol.rfind("_v"));
  Calls& calls = The<Calls>();
  Calls::Function& function = calls.functions[CurrentCall()];
  const uint64_t number = ++function.count;
  for (const auto& [result, first, count] : function.injections) {
    if (number < first || number - first >= count) continue;
    if (result != CUDA_SUCCESS) ++calls.injected_failures;
    throw Refusal{result};
  }
  if (OnDeviceThread()) Violate(CUDA_ERROR_NOT_PERMITTED, "called from a host function");
  if (needs == Needs::kInit && !calls.initialized)
    Violate(CUDA_ERROR_NOT_INITIALIZED, "called before cuInit");
}

uintptr_t NewHandleNumber() {
  static uintptr_t last = 0x1000;
  return last += 0x10;
}

}  // namespace weft::fake_cuda
