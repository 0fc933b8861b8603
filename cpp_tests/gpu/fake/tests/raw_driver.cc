#include "weft/cpp_tests/gpu/fake/tests/raw_driver.h"

#include "weft/gpu/compile/nvrtc.h"

namespace weft::fake_cuda {

void Ok(CUresult result, std::source_location where) {
  if (result != CUDA_SUCCESS)
    ADD_FAILURE_AT(where.file_name(), where.line()) << gpu::DriverError(result, "a call").message();
}

void RawDriver::SetUp() {
  WEFT_SKIP_WITHOUT_GPUS(1);
  static_cast<gpu::Driver&>(*this) = gpu::driver;
  const gpu::Library library("libcuda.so.1", "the CUDA driver");
  OtherFunctions& table = *this;
  WEFT_OTHER_DRIVER_FUNCTIONS(WEFT_FIND_FUNCTION)
  Ok(cuCtxSetCurrent(Retain(0)));
  a = NewStream();
  b = NewStream();
}

CUcontext RawDriver::Retain(int device) {
  CUcontext context = nullptr;
  Ok(cuDevicePrimaryCtxRetain(&context, device));
  return context;
}

CUstream RawDriver::NewStream(unsigned flags) {
  CUstream stream = nullptr;
  Ok(cuStreamCreate(&stream, flags));
  return stream;
}

CUevent RawDriver::Record(CUstream stream, unsigned flags) {
  CUevent event = nullptr;
  Ok(cuEventCreate(&event, flags));
  Ok(cuEventRecord(event, stream));
  return event;
}

CUdeviceptr RawDriver::Allocate(size_t bytes) {
  CUdeviceptr address = 0;
  Ok(cuMemAlloc(&address, bytes));
  return address;
}

char* RawDriver::AllocatePinned(size_t bytes) {
  void* address = nullptr;
  Ok(cuMemHostAlloc(&address, bytes, 0));
  return static_cast<char*>(address);
}

std::string RawDriver::Compile(const std::string& source, std::vector<std::string> options) {
  int major = 0;
  Ok(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  if (options.empty() || !options[0].starts_with("-arch"))
    options.push_back("-arch=sm_" + std::to_string(major * 10));
  return gpu::RunNvrtc(source, "kernels.cu", options);
}

CUmodule RawDriver::Load(const std::string& image) {
  CUmodule module = nullptr;
  Ok(cuModuleLoadDataEx(&module, image.c_str(), 0, nullptr, nullptr));
  return module;
}

CUfunction RawDriver::Find(CUmodule module, const char* name) {
  CUfunction function = nullptr;
  Ok(cuModuleGetFunction(&function, module, name));
  return function;
}

CUmodule RawDriver::LoadAdd() {
  static const std::string image = Compile(R"(
      extern "C" __global__ void add(int* to, const int* from, int value, int stride) {
        const int i = threadIdx.x * stride;
        to[i] = from[i] + value;
      })");
  CUmodule module = Load(image);
  add_ = Find(module, "add");
  return module;
}

CUresult RawDriver::Add(CUstream stream, CUdeviceptr to, CUdeviceptr from, int value,
                        unsigned count, int stride) {
  if (add_ == nullptr) LoadAdd();
  return Launch(add_, stream, {1, count}, to, from, value, stride);
}

void FakeDriver::ExpectViolation(const std::string& text, std::source_location where) {
  const testing::ScopedTrace trace(where.file_name(), where.line(), "expected here");
  EXPECT_THAT(Fake().TakeViolations(), testing::ElementsAre(testing::ContainsRegex(text)));
}

}  // namespace weft::fake_cuda
