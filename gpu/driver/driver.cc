#include "weft/gpu/driver/driver.h"

#include <array>
#include <string>

namespace weft::gpu {

constinit Driver driver;

namespace {

constexpr int kOldestVersion = 13000;

bool Load() {
  const Library library("libcuda.so.1", "the CUDA driver");
  Driver& table = driver;
  WEFT_FIND_FUNCTION(cuDriverGetVersion)
  if (int version = 0;
      driver.cuDriverGetVersion(&version) == CUDA_SUCCESS && version < kOldestVersion) {
    throw StatusError({StatusCode::kUnavailable,
                       "the CUDA driver is too old: weft needs CUDA 13, and it supports " +
                           std::to_string(version / 1000) + "." +
                           std::to_string(version % 1000 / 10)});
  }
  WEFT_DRIVER_FUNCTIONS(WEFT_FIND_FUNCTION)
  if (const CUresult result = driver.cuInit(0); result != CUDA_SUCCESS) {
    throw StatusError(
        {StatusCode::kUnavailable, DriverError(result, "starting the CUDA driver").message()});
  }
  return true;
}

StatusCode CodeOf(CUresult result) {
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      return StatusCode::kResourceExhausted;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
      return StatusCode::kInvalidArgument;
    default:
      return StatusCode::kInternal;
  }
}

}  // namespace

void LoadDriver() { LoadOnce<&Load>(); }

Status DriverError(CUresult result, std::string_view call) {
  std::string message = std::string(call) + " failed with ";
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (driver.cuGetErrorName(result, &name) == CUDA_SUCCESS &&
      driver.cuGetErrorString(result, &meaning) == CUDA_SUCCESS) {
    message.append(name).append(": ").append(meaning);
  } else {
    message += "CUDA error " + std::to_string(result);
  }
  return {CodeOf(result), message};
}

PointerFacts DescribePointer(const void* pointer) {
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  PointerFacts facts;
  CUdeviceptr start = 0;
  size_t size = 0;
  std::array attributes = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                           CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, attributes.size()> values = {&facts.type, &facts.device, &start, &size};
  if (driver.cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), address) !=
          CUDA_SUCCESS ||
      facts.type == 0)
    return {};
  facts.bytes_from_here = start + size - address;
  return facts;
}

bool IsFault(CUresult result) {
  switch (result) {
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
      return true;
    default:
      return false;
  }
}

}  // namespace weft::gpu
