// Copies between the host and a GPU, alone and overlapped with kernels.
#include <algorithm>
#include <cstring>
#include <format>
#include <numeric>
#include <span>

#include "weft/benchmarks/gpu_support.h"

namespace weft::bench {
namespace {

constexpr const char* kExample = "examples/gpu/pipeline.mlir";
// Of Newton's method. With this many, the kernel is expected to take about as long as a copy.
constexpr int32_t kSteps = 128;
constexpr unsigned kBlockThreads = 256;

// The root at `index` of `chunk`. Its square is exact in a float.
float RootAt(int chunk, size_t index) { return static_cast<float>(1 + ((chunk + index) % 1000)); }

void RequireRoots(int chunk, std::span<const float> roots, size_t count, std::string_view who) {
  size_t right = 0;
  for (size_t i = 0; i < roots.size(); ++i) right += roots[i] == RootAt(chunk, i) ? 1 : 0;
  RequireRight(right == count, who);
}

// The example, and a function that gives each of its arguments to the example's @process.
Function LoadPipeline(const HostContext& host, int chunks) {
  std::string parameters;
  std::string calls;
  std::string results;
  std::string types;
  for (int i = 0; i < chunks; ++i) {
    parameters += std::format(", %chunk{}: !host", i);
    calls += std::format(
        "%roots{0} = tfrt.call @process(%module, %steps, %chunk{0}, %ready) "
        ": (!weft_gpu.module, i32, !host, !tfrt.chain) -> !host\n",
        i);
    results += std::format("{}%roots{}", i == 0 ? "" : ", ", i);
    types += i == 0 ? "!host" : ", !host";
  }
  return *LoadBeside(host, kExample,
                     ReadFile(kExample) + std::format(R"(
    !host = !tfrt_tensor.tensor
    func.func @all(%module: !weft_gpu.module, %steps: i32{0}) -> ({1}) {{
      %ready = tfrt.new.chain
      {2}
      tfrt.return {3} : {1}
    }})",
                                                      parameters, types, calls, results))
              .Find("all");
}

// A stream for each stage, and events from one stage of a chunk to its next.
class HandPipeline {
 public:
  enum Stage : uint8_t { kUpload, kCompute, kDownload };

  explicit HandPipeline(std::span<const Tensor> inputs)
      : kernel_(hand_.LoadKernel("examples/gpu/pipeline.cu", "square_root")),
        streams_{hand_.NewStream(), hand_.NewStream(), hand_.NewStream()},
        event_(hand_.NewEvent()) {
    for (const Tensor& input : inputs) {
      chunks_.push_back(
          {input,
           hand_.Allocate(input.byte_size()),
           {static_cast<float*>(hand_.AllocatePinned(input.byte_size())), input.size()}});
    }
  }

  // The time that the stages from `first` to `last` take on all chunks.
  double Time(Stage first, Stage last) {
    return SecondsFor([&] {
      for (Chunk& chunk : chunks_) {
        for (int stage = first; stage <= last; ++stage) {
          Enqueue(stage, chunk);
          if (stage == last) break;
          WEFT_CALL_DRIVER(cuEventRecord, event_, streams_[stage]);
          WEFT_CALL_DRIVER(cuStreamWaitEvent, streams_[stage + 1], event_, 0);
        }
      }
      WEFT_CALL_DRIVER(cuStreamSynchronize, streams_[last]);
    });
  }

  void CheckRoots() const {
    int number = 0;
    for (const Chunk& chunk : chunks_)
      RequireRoots(number++, chunk.roots, chunk.input.size(), "the hand-written pipeline");
  }

 private:
  struct Chunk {
    Tensor input;
    CUdeviceptr on_device;
    std::span<float> roots;
  };

  void Enqueue(int stage, Chunk& chunk) {
    CUstream stream = streams_[stage];
    const size_t bytes = chunk.input.byte_size();
    if (stage == kUpload) {
      WEFT_CALL_DRIVER(cuMemcpyHtoDAsync, chunk.on_device, chunk.input.data(), bytes, stream);
    } else if (stage == kDownload) {
      WEFT_CALL_DRIVER(cuMemcpyDtoHAsync, chunk.roots.data(), chunk.on_device, bytes, stream);
    } else {
      size_t count = chunk.input.size();
      int32_t steps = kSteps;
      std::array<void*, 3> arguments = {&count, &steps, &chunk.on_device};
      WEFT_CALL_DRIVER(cuLaunchKernel, kernel_, (count + kBlockThreads - 1) / kBlockThreads, 1, 1,
                       kBlockThreads, 1, 1, 0, stream, arguments.data(), nullptr);
    }
  }

  ByHand hand_;
  CUfunction kernel_;
  std::array<CUstream, 3> streams_;
  CUevent event_;
  std::vector<Chunk> chunks_;
};

}  // namespace

void MeasureCopies(const GpuSizes& sizes) {
  const Shape shape = {static_cast<int64_t>(sizes.copy_bytes / sizeof(uint32_t))};
  const Tensor pinned = *gpu::AllocatePinned(WEFT_DTYPE_UI32, shape);
  const std::span numbers = pinned.Elements<uint32_t>();
  std::iota(numbers.begin(), numbers.end(), 1);
  const Tensor ordinary = Tensor::Of<uint32_t>(shape, numbers);
  const auto require_copy = [&](const void* copy, std::string_view who) {
    RequireRight(std::memcmp(copy, pinned.data(), sizes.copy_bytes) == 0, who);
  };

  ByHand hand;
  CUstream stream = hand.NewStream();
  const CUdeviceptr on_device = hand.Allocate(sizes.copy_bytes);
  void* back = hand.AllocatePinned(sizes.copy_bytes);
  const auto upload_by_hand = [&](const Tensor& source) {
    return SecondsFor([&] {
      WEFT_CALL_DRIVER(cuMemcpyHtoDAsync, on_device, source.data(), sizes.copy_bytes, stream);
      WEFT_CALL_DRIVER(cuStreamSynchronize, stream);
    });
  };
  const auto download_by_hand = [&] {
    return SecondsFor([&] {
      WEFT_CALL_DRIVER(cuMemcpyDtoHAsync, back, on_device, sizes.copy_bytes, stream);
      WEFT_CALL_DRIVER(cuStreamSynchronize, stream);
    });
  };

  const auto host = MakeGpuHost(0);
  const Program program = Load(*host, R"(
    func.func @upload(%host: !tfrt_tensor.tensor) -> (!weft_gpu.tensor, !tfrt.chain) {
      %device = weft_gpu.upload %host
      %done = weft_gpu.wait %device
      tfrt.return %device, %done : !weft_gpu.tensor, !tfrt.chain
    }
    func.func @download(%device: !weft_gpu.tensor) -> !tfrt_tensor.tensor {
      %host = weft_gpu.download %device
      tfrt.return %host : !tfrt_tensor.tensor
    })");
  using Uploaded = std::tuple<gpu::DeviceTensor, Chain>;
  gpu::DeviceTensor uploaded;
  Tensor downloaded;
  const auto upload = [&](const Tensor& source) {
    uploaded = {};
    return SecondsFor([&] { uploaded = std::get<0>(*program.Call<Uploaded>("upload", source)); });
  };
  const auto download = [&] {
    downloaded = {};
    return SecondsFor([&] { downloaded = *program.Call<Tensor>("download", uploaded); });
  };

  for (const Tensor& source : {pinned, ordinary}) {
    upload(source);
    download();
    require_copy(downloaded.data(), "weft's copy");
  }
  const std::vector<double> seconds = WarmMedians(
      {[&] { return upload_by_hand(pinned); }, [&] { return upload(pinned); }, download_by_hand,
       download, [&] { return upload_by_hand(ordinary); }, [&] { return upload(ordinary); }},
      sizes.rounds);
  require_copy(back, "the hand-written copy");
  require_copy(downloaded.data(), "weft's copy");
  constexpr Target kTarget = {Target::kAtLeast, 0.95};
  PrintRatio(std::format("{} MiB upload, against a page-locked copy", sizes.copy_bytes >> 20),
             seconds[1], seconds[0], kTarget);
  PrintRatio("  download, against the same", seconds[3], seconds[2], kTarget);
  PrintRatio("  upload from ordinary memory, against the same", seconds[5], seconds[0]);
  PrintRatio("  that, against the driver's own from there", seconds[5], seconds[4]);
}

void MeasureOverlap(const GpuSizes& sizes) {
  const auto host = MakeGpuHost(0);
  const size_t count = sizes.chunk_bytes / sizeof(float);
  std::vector<Tensor> inputs;
  std::vector<AsyncValue> arguments = {
      MakeValue<gpu::Module>(LoadModule(*host, R"(file "pipeline.cu")", kExample)),
      MakeValue<int32_t>(kSteps)};
  for (int chunk = 0; chunk < sizes.chunks; ++chunk) {
    inputs.push_back(*gpu::AllocatePinned(WEFT_DTYPE_F32, {static_cast<int64_t>(count)}));
    const std::span squares = inputs.back().Elements<float>();
    for (size_t i = 0; i < count; ++i) squares[i] = RootAt(chunk, i) * RootAt(chunk, i);
    arguments.push_back(MakeValue<Tensor>(inputs.back()));
  }

  const Function all = LoadPipeline(*host, sizes.chunks);
  std::vector<AsyncValue> results;
  const auto on_weft = [&] {
    results.clear();
    host->Quiesce();
    return SecondsFor([&] { results = *all.Call(arguments); });
  };
  HandPipeline hand(inputs);
  using enum HandPipeline::Stage;
  const std::vector<double> seconds = WarmMedians(
      {[&] { return hand.Time(kUpload, kUpload); }, [&] { return hand.Time(kCompute, kCompute); },
       [&] { return hand.Time(kDownload, kDownload); },
       [&] { return hand.Time(kUpload, kDownload); }, on_weft},
      sizes.rounds);
  hand.CheckRoots();
  for (int chunk = 0; chunk < sizes.chunks; ++chunk) {
    Require(results[chunk].status());
    RequireRoots(chunk, results[chunk].Get<Tensor>().Elements<const float>(), count, "the example");
  }
  PrintRatio("the overlap example, against its slowest stage", seconds[4],
             std::max({seconds[0], seconds[1], seconds[2]}), {{Target::kAtMost, 1.15}});
  PrintRatio(std::format("  against its stages' sum ({:.1f} + {:.1f} + {:.1f})", seconds[0] * 1e3,
                         seconds[1] * 1e3, seconds[2] * 1e3),
             seconds[4], seconds[0] + seconds[1] + seconds[2]);
  PrintRatio("  against a hand-written pipeline", seconds[4], seconds[3]);
}

}  // namespace weft::bench
