#include "weft/cpp_tests/gpu/streams/gpu_fixture.h"

#include <set>
#include <utility>

namespace weft::test {
namespace {

constexpr const char* kSource = R"(
extern "C" __global__ void add(int amount, int* x) { x[threadIdx.x] += amount; }
extern "C" __global__ void combine(const int* a, const int* b, int* sum) {
  sum[threadIdx.x] = 3 * a[threadIdx.x] + b[threadIdx.x];
}
extern "C" __global__ void split(const int* x, int* doubled, int* negated) {
  doubled[threadIdx.x] = 2 * x[threadIdx.x];
  negated[threadIdx.x] = -x[threadIdx.x];
}
extern "C" __global__ void reverse(const int* x, int* y) {
  y[threadIdx.x] = x[blockDim.x - 1 - threadIdx.x];
}
extern "C" __global__ void describe(char narrow, long long wide, float real, int* x) {
  x[0] = gridDim.x * 100 + gridDim.y * 10 + gridDim.z;
  x[1] = blockDim.x * 100 + blockDim.y * 10 + blockDim.z;
  x[2] = narrow + (int)(wide >> 32);
  x[3] = (int)real;
}
extern "C" __global__ void crash(int* x) { __trap(); }
)";

}  // namespace

template <typename T>
AttributeId GpuOps::Array(const std::vector<T>& values) {
  std::vector<AttributeId> elements;
  for (const T value : values) elements.push_back(program.Scalar(value));
  return program.Array(std::move(elements));
}

AttributeId GpuOps::String(std::string text) {
  static std::set<std::string> kept;
  return program.Add({.kind = WEFT_ATTRIBUTE_STRING, .bytes = *kept.insert(std::move(text)).first});
}

ValueId GpuOps::Module(int device, const char* source) {
  module_ = body.Op1("weft_gpu.load_module", {}, "!weft_gpu.module",
                     {{"code", String(source != nullptr ? source : kSource)},
                      {"device", program.Scalar(device)},
                      {"format", String("cuda")},
                      {"name", String("test.cu")},
                      {"options", program.Array({})}});
  return *module_;
}

ValueId GpuOps::Allocate(std::vector<int64_t> shape, DType dtype, int device,
                         const Values& extents) {
  return Op("weft_gpu.allocate", extents,
            {{"device", program.Scalar(device)},
             {"dtype", program.Add({WEFT_ATTRIBUTE_TYPE, dtype})},
             {"shape", Array(shape)}});
}

ValueId GpuOps::Upload(ValueId tensor, int device) {
  return Op("weft_gpu.upload", {tensor}, {{"device", program.Scalar(device)}});
}

Values GpuOps::Launch(const std::string& kernel, const Values& operands,
                      std::vector<int32_t> writes, std::vector<int64_t> config) {
  Values all = {module_ ? *module_ : Module()};
  all.insert(all.end(), operands.begin(), operands.end());
  return body.Op(
      "weft_gpu.launch", all, Types(writes.size(), kGpuTensor),
      {{"config", Array(config)}, {"kernel", String(kernel)}, {"writes", Array(writes)}});
}

ValueId GpuOps::AddRepeatedly(ValueId x, ValueId amount, int count) {
  for (int i = 0; i < count; ++i) x = Add(x, amount);
  return x;
}

Tensor HostTensor(const Ints& values) { return Tensor::Of<int32_t>({std::ssize(values)}, values); }

DeviceTensor OnGpu(const Ints& values, int device) {
  return *gpu::Upload(HostTensor(values), device);
}

Ints Read(const DeviceTensor& tensor) { return Read(MakeValue<Tensor>(*gpu::Download(tensor))); }

Ints Read(const AsyncValue& tensor) {
  if (tensor.Holds<DeviceTensor>()) return Read(tensor.Get<DeviceTensor>());
  const std::span elements = tensor.Get<Tensor>().Elements<int32_t>();
  return {elements.begin(), elements.end()};
}

gpu::DeviceUsage Usage() { return *gpu::GetUsage(); }

void GpuTest::SetUp() {
  WEFT_SKIP_WITHOUT_GPU();
  Restart({.threads = 1});
}

void GpuTest::TearDown() {
  if (!host_) return;
  EXPECT_TRUE(host_->Quiesce(Patience()));
  host_.reset();
  ExpectNothingLeftOnGpus();
}

void ExpectNothingLeftOnGpus() {
  EXPECT_EQ(gpu::TrimMemory().ToString(), "OK");
  EXPECT_EQ(Usage().bytes_in_use + Usage().bytes_cached, 0);
  if (fake_cuda::FindControl() == nullptr) return;
  const fake_cuda::LiveObjects live = Fake().Live();
  EXPECT_EQ(live.device_bytes, 0);
  EXPECT_EQ(live.pinned_bytes, 0);
  EXPECT_EQ(live.graphs, 0);
  EXPECT_EQ(live.modules, 0);
}

void GpuTest::Restart(HostOptions options) {
  if (host_) host_->Quiesce();
  options.on_diagnostic = [this](const Status& error) {
    const std::lock_guard lock(mutex_);
    diagnostics_.push_back(error.ToString());
  };
  host_.emplace(std::move(options));
  ASSERT_EQ(RegisterGpuKernels(host_->kernels()).ToString(), "OK");
  Register<[](Attribute<int32_t> value) { return *value; }>("test.constant", WEFT_TRAIT_PURE);
}

std::vector<std::string> GpuTest::TakeDiagnostics() {
  host_->Quiesce();
  const std::lock_guard lock(mutex_);
  return std::exchange(diagnostics_, {});
}

Result<Program> GpuTest::Load(const Types& arguments, const std::function<Values(GpuOps&)>& fill) {
  ProgramBuilder program;
  program.Function("main", arguments, [&](Body& body) {
    GpuOps ops(program, body);
    return fill(ops);
  });
  return program.Load(host());
}

}  // namespace weft::test
