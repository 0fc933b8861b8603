// The test_gpu.* kernels, and what the oracle expects of every GPU op.
#include "weft/cpp_tests/gpu/random/gpu_model.h"

#include <algorithm>
#include <memory>
#include <string>

#include "weft/cpp_tests/gpu/streams/gpu_fixture.h"
#include "weft/gpu/driver/driver.h"

namespace weft::test {

// Few threads, so that a large tensor is cheap for the fake. `swap` has one.
const char kModelSource[] = R"(
    __device__ int Mix(int x, int y) {
      const unsigned mixed = unsigned(x) * 2654435761u + unsigned(y) + 12345;
      return mixed ^ (mixed >> 15);
    }
    extern "C" __global__ void mix(int* out, long size, const int* in, long in_size, int number) {
      for (long i = threadIdx.x; i < size; i += blockDim.x)
        out[i] = Mix(out[i], Mix(in[i % in_size], number));
    }
    extern "C" __global__ void swap(int* a, long a_size, int* b, long b_size) {
      const int from_a = a[a_size - 1], from_b = b[b_size - 1];
      for (long i = 0; i < a_size; ++i) a[i] = from_b;
      for (long i = 0; i < b_size; ++i) b[i] = from_a + 1u;
    })";

namespace {

using gpu::driver;

GpuModel* model = nullptr;

CUdeviceptr Address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

void Check(CUresult result) {
  if (result != CUDA_SUCCESS) throw StatusError(gpu::DriverError(result, "the embedder's call"));
}

// Mixes by way of scratch memory, and may fail once its work is queued.
Result<DeviceTensor> MixThenCheck(gpu::Stream stream, const gpu::Module& module,
                                  const DeviceTensor& out, const DeviceTensor& in, int32_t number) {
  void* scratch = stream.Scratch(in.byte_size());
  const auto in_size = static_cast<int64_t>(in.size());
  stream.Check(
      driver.cuMemcpyDtoDAsync(Address(scratch), Address(in.data()), in.byte_size(), stream),
      "copy");
  DeviceTensor result = stream.Writable(out);
  stream.Launch(module, "mix", {1, 2}, result.mutable_data(), static_cast<int64_t>(result.size()),
                scratch, in_size, number);
  if (IsUnlucky(number)) return Status(StatusCode::kInternal, "unlucky");
  return result;
}

// A graph that skipped it would be found out.
Result<DeviceTensor> ObserveThenMix(gpu::Stream stream, const gpu::Module& module,
                                    const DeviceTensor& out, const DeviceTensor& in, int32_t number,
                                    const ExecutionContext& context) {
  model->Observe(context, number);
  return MixThenCheck(stream, module, out, in, number);
}

DeviceTensor Same(gpu::Stream /*stream*/, const DeviceTensor& tensor) { return tensor; }

Tensor OnHost(int32_t number, Attribute<bool> pinned, Attribute<int64_t> size,
              const ExecutionContext& context) {
  Tensor tensor = *(*pinned ? gpu::AllocatePinned(WEFT_DTYPE_I32, {*size})
                            : Tensor::Allocate(context, WEFT_DTYPE_I32, {*size}));
  std::fill_n(static_cast<int32_t*>(tensor.data()), *size, number);
  return tensor;
}

// The oracle is told each number that comes back, whether or not a result depends on it.
int32_t NumberIn(const Tensor& tensor, const ExecutionContext& context) {
  const std::span elements = tensor.Elements<int32_t>();
  EXPECT_EQ(std::ranges::count(elements, elements[0]), std::ssize(elements));
  model->Observe(context, elements[0]);
  return elements[0];
}

// As an embedder would, it copies the tensor to memory of its own, on a stream of its own.
Result<DeviceTensor> ThroughEmbedder(const DeviceTensor& tensor) {
  CUcontext context = nullptr;
  Check(driver.cuDevicePrimaryCtxRetain(&context, 0));
  Check(driver.cuCtxPushCurrent(context));
  const std::shared_ptr<void> pop(nullptr, [&](void*) { driver.cuCtxPopCurrent(&context); });
  static const auto [stream, pool] = [] {
    std::pair<CUstream, CUmemoryPool> made;
    const CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    Check(driver.cuStreamCreate(&made.first, CU_STREAM_NON_BLOCKING));
    Check(driver.cuMemPoolCreate(&made.second, &properties));
    return made;
  }();

  CUdeviceptr own = 0;
  Check(driver.cuMemAllocFromPoolAsync(&own, tensor.byte_size(), pool, stream));
  const std::shared_ptr<void> owner(reinterpret_cast<void*>(own), [](void* memory) {
    driver.cuMemFreeAsync(Address(memory), stream);
  });
  WEFT_ASSIGN_OR_RETURN(const std::shared_ptr<const void> lent, gpu::Lend(tensor, stream));
  Check(driver.cuMemcpyDtoDAsync(own, Address(lent.get()), tensor.byte_size(), stream));
  return gpu::Borrow({owner.get(), tensor.dtype(), tensor.shape(), stream, false, owner});
}

Status AddKernels(KernelRegistry registry) {
  WEFT_RETURN_IF_ERROR(RegisterGpuKernels(registry));
  return registry.Add({
      {"test_gpu.module",
       kKernel<[](Attribute<int32_t> device) { return model->module(*device); }>},
      {"test_gpu.size", kKernel<[](int32_t x) { return int64_t{1} + (x & 1) * 130; }>},
      {"test_gpu.mix", kKernel<&MixThenCheck>, WEFT_TRAIT_CAPTURABLE},
      {"test_gpu.observed_mix", kKernel<&ObserveThenMix>},
      {"test_gpu.same", kKernel<&Same>, WEFT_TRAIT_CAPTURABLE},
      {"test_gpu.on_host", kKernel<&OnHost>},
      {"test_gpu.number_in", kKernel<&NumberIn>},
      {"test_gpu.after", kKernel<[](int32_t x, Chain) { return x; }>},
      {"test_gpu.through_embedder", kKernel<&ThroughEmbedder>},
  });
}

std::optional<std::vector<Outcome>> PredictOp(const ProgramDef& program, const OpDef& op,
                                              const std::vector<int32_t>& operands,
                                              Observations& observations) {
  const std::string& name = program.strings[op.name];
  if (!name.starts_with("weft_gpu.") && !name.starts_with("test_gpu.")) return std::nullopt;
  const auto value = [](int32_t number) { return std::vector<Outcome>{{Outcome::kValue, number}}; };
  const uint32_t line = op.location.line;
  const std::string kernel = name.substr(name.find('.') + 1);
  if (kernel == "fill") return value(operands[1]);
  if (kernel == "launch" && op.results.size == 1)
    return value(Mix(operands[1], Mix(operands[3], operands[5])));
  if (kernel == "launch") {
    return {{{Outcome::kValue, operands[3]},
             {Outcome::kValue, static_cast<int32_t>(operands[1] + 1U)}}};
  }
  if (kernel.ends_with("mix")) {
    if (kernel == "observed_mix") observations.runs.insert({line, operands[3]});
    if (!IsUnlucky(operands[3])) return value(Mix(operands[1], Mix(operands[2], operands[3])));
    observations.diagnostics.insert(line);
    return {{{Outcome::kError, static_cast<int32_t>(line)}}};
  }
  if (kernel == "number_in") observations.runs.insert({line, operands[0]});
  // The rest pass on their first operand, or give something whose number is never read.
  return value(operands.empty() ? 0 : operands[0]);
}

}  // namespace

GpuModel::GpuModel(HostOptions options) : Model(std::move(options)) {
  model = this;
  EXPECT_EQ(AddKernels(host().kernels()).ToString(), "OK");
  const int count = std::min<int>(2, gpu::ListDevices()->size());
  for (int device = 0; device < count; ++device) {
    ProgramBuilder program;
    program.Function("main", {}, [&](Body& body) {
      return Values{GpuOps(program, body).Module(device, kModelSource)};
    });
    modules_.push_back(*program.Load(host())->Call<gpu::Module>("main"));
  }
}

GpuModel::~GpuModel() {
  DestroyHost();
  model = nullptr;
}

Prediction PredictOnGpu(const ProgramDef& program, int32_t argument) {
  return Predict(program, program.functions.size() - 1, argument, false, &PredictOp);
}

}  // namespace weft::test
