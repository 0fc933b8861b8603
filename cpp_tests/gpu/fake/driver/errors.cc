// The names and meanings of the errors that the fake gives, or that a test may inject.
#include "weft/cpp_tests/gpu/fake/driver/api.h"

namespace weft::fake_cuda {
namespace {

struct Error {
  CUresult code;
  const char* name;
  const char* meaning;
};

#define WEFT_ERROR(name, meaning) {CUDA_ERROR_##name, "CUDA_ERROR_" #name, meaning}
constexpr Error kErrors[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    WEFT_ERROR(ASSERT, "device-side assert triggered"),
    WEFT_ERROR(CAPTURED_EVENT, "the event was last recorded in a capture"),
    WEFT_ERROR(DEINITIALIZED, "the driver is shutting down"),
    WEFT_ERROR(ECC_UNCORRECTABLE, "an uncorrectable ECC error was encountered"),
    WEFT_ERROR(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    WEFT_ERROR(ILLEGAL_INSTRUCTION, "an illegal instruction was encountered"),
    WEFT_ERROR(ILLEGAL_STATE, "the object is in the wrong state"),
    WEFT_ERROR(INVALID_CONTEXT, "invalid device context"),
    WEFT_ERROR(INVALID_DEVICE, "invalid device ordinal"),
    WEFT_ERROR(INVALID_HANDLE, "invalid resource handle"),
    WEFT_ERROR(INVALID_IMAGE, "the kernel image is invalid"),
    WEFT_ERROR(INVALID_PTX, "the PTX did not compile"),
    WEFT_ERROR(INVALID_VALUE, "invalid argument"),
    WEFT_ERROR(LAUNCH_FAILED, "unspecified launch failure"),
    WEFT_ERROR(LAUNCH_OUT_OF_RESOURCES, "the launch needs too many resources"),
    WEFT_ERROR(LAUNCH_TIMEOUT, "the launch timed out"),
    WEFT_ERROR(MISALIGNED_ADDRESS, "misaligned address"),
    WEFT_ERROR(NOT_FOUND, "named symbol not found"),
    WEFT_ERROR(NOT_INITIALIZED, "the driver has not been started"),
    WEFT_ERROR(NOT_PERMITTED, "operation not permitted"),
    WEFT_ERROR(NOT_READY, "device not ready"),
    WEFT_ERROR(NOT_SUPPORTED, "operation not supported"),
    WEFT_ERROR(NO_BINARY_FOR_GPU, "no kernel image suits the device"),
    WEFT_ERROR(NO_DEVICE, "no CUDA-capable device is detected"),
    WEFT_ERROR(OUT_OF_MEMORY, "out of memory"),
    WEFT_ERROR(STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capture"),
    WEFT_ERROR(STREAM_CAPTURE_INVALIDATED, "an earlier error ended the capture"),
    WEFT_ERROR(STREAM_CAPTURE_ISOLATION, "a capture would depend on work outside it"),
    WEFT_ERROR(STREAM_CAPTURE_MERGE, "two captures would merge"),
    WEFT_ERROR(STREAM_CAPTURE_UNJOINED, "the capture has work that was not joined"),
    WEFT_ERROR(STREAM_CAPTURE_UNMATCHED, "the capture began on another stream"),
    WEFT_ERROR(STREAM_CAPTURE_UNSUPPORTED, "not permitted during a capture"),
    WEFT_ERROR(STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread"),
    WEFT_ERROR(SYSTEM_DRIVER_MISMATCH, "the display driver and the CUDA driver do not match"),
    WEFT_ERROR(UNKNOWN, "unknown error"),
    WEFT_ERROR(UNSUPPORTED_PTX_VERSION, "the PTX is newer than the driver"),
};
#undef WEFT_ERROR

CUresult Describe(CUresult code, const char* Error::* field, const char** text) {
  *text = nullptr;
  for (const Error& error : kErrors) {
    if (error.code == code) *text = error.*field;
  }
  return *text == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuGetErrorName(CUresult code, const char** text) {
  return Describe(code, &Error::name, text);
}

CUresult cuGetErrorString(CUresult code, const char** text) {
  return Describe(code, &Error::meaning, text);
}

}  // extern "C"
}  // namespace weft::fake_cuda
