// The kernels that make, fill and copy tensors.
#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "absl/strings/str_cat.h"
#include "weft/gpu/kernels/families.h"
#include "weft/gpu/op_operands.h"
#include "weft/gpu/pinned_pool.h"
#include "weft/gpu/transfer.h"
#include "weft/gpu/work.h"

namespace weft::gpu {
namespace {

// `extents`, with each -1 replaced by the next of `operands`.
Shape ShapeOf(std::span<const int64_t> extents, const Variadic<int64_t>& operands) {
  if (const auto open = std::ranges::count(extents, -1);
      std::cmp_not_equal(open, operands.size())) {
    throw StatusError(
        {StatusCode::kInvalidArgument, absl::StrCat("the shape ", FormatList(extents), " needs ",
                                                    open, " operands, but has ", operands.size())});
  }
  if (operands.empty() || extents.size() > WEFT_MAX_RANK) return Shape(extents);
  std::array<int64_t, WEFT_MAX_RANK> filled;
  auto operand = operands.begin();
  std::ranges::transform(extents, filled.begin(),
                         [&](int64_t extent) { return extent == -1 ? *operand++ : extent; });
  return Shape(std::span(filled).first(extents.size()));
}

// Its writer takes the memory, since only that knows the stream.
BufferRef Blank(int number, size_t size) {
  Device& device = Device::Get(number);
  device.memory.CheckFits(size);
  return device.Blank(size);
}

DeviceTensor Allocate(Variadic<int64_t> operands, Attribute<int32_t> device, TypeAttribute dtype,
                      ArrayAttribute<int64_t> extents) {
  const Shape shape = ShapeOf(extents, operands);
  return {Blank(*device, DeviceTensor::ByteSize(dtype.get(), shape)), dtype.get(), shape};
}

DeviceTensor AllocateLike(const DeviceTensor& model, Attribute<int32_t> device) {
  return {Blank(*device == -1 ? model.device() : *device, model.byte_size()), model};
}

// Zeroed, so that no program reads another's memory.
Tensor AllocatePinnedZeros(Variadic<int64_t> operands, TypeAttribute dtype,
                           ArrayAttribute<int64_t> extents, ExecutionContext context) {
  const Shape shape = ShapeOf(extents, operands);
  const size_t size = DeviceTensor::ByteSize(dtype.get(), shape);
  if (const size_t limit = context.handle()->run->host().memory_per_call();
      !HasPinnedRoom(size, limit)) {
    throw StatusError(
        {StatusCode::kResourceExhausted,
         absl::StrCat("with ", size, " more bytes, page-locked memory would pass its limit of ",
                      limit)});
  }
  Tensor tensor = NewPinnedTensor(Device::Any(), dtype.get(), shape);
  if (size != 0) std::memset(tensor.data(), 0, size);
  return tensor;
}

// The driver repeats up to 4 bytes. A longer pattern is set once, then doubled by copies.
void Repeat(const Work& work, CUdeviceptr address, size_t size,
            std::span<const std::byte> pattern) {
  std::array<uint32_t, 4> words = {};
  std::memcpy(words.data(), pattern.data(), pattern.size());
  if (pattern.size() == 1)
    return work.Check(driver.cuMemsetD8Async(address, words[0], size, work.stream),
                      "cuMemsetD8Async");
  if (pattern.size() == 2) {
    return work.Check(driver.cuMemsetD16Async(address, words[0], size / 2, work.stream),
                      "cuMemsetD16Async");
  }
  const auto set = [&](size_t first, size_t count) {
    work.Check(driver.cuMemsetD32Async(address + (4 * first), words[first], count, work.stream),
               "cuMemsetD32Async");
  };
  const std::span used = std::span(words).first(pattern.size() / 4);
  if (std::ranges::count(used, words[0]) == std::ssize(used)) return set(0, size / 4);
  for (size_t i = 0; i < used.size(); ++i) set(i, 1);
  for (size_t done = pattern.size(); done < size; done *= 2) {
    work.Check(
        driver.cuMemcpyDtoDAsync(address + done, address, std::min(done, size - done), work.stream),
        "cuMemcpyDtoDAsync");
  }
}

DeviceTensor Fill(const OpOperands& op, const DeviceTensor& tensor, const AsyncValue& scalar) {
  if (scalar.type()->name != DTypeName(tensor.dtype())) {
    throw StatusError({StatusCode::kInvalidArgument,
                       absl::StrCat("cannot fill a tensor of ", tensor.TypeAndShape(),
                                    " with a value of type ", scalar.type()->name)});
  }
  const size_t element = DTypeSize(tensor.dtype());
  const WeftSlot& word = scalar.handle()->word;
  const auto* pattern = element <= sizeof(word) ? reinterpret_cast<const std::byte*>(&word)
                                                : internal::SlotToAddress<const std::byte>(word);
  const bool is_sole = op.IsSole(0, tensor);
  const std::array access = {Access{&Buffer::Of(tensor), Access::kUnknown, is_sole}};
  Work work(Device::Get(tensor.device()), &op.context(), std::span(access).first(is_sole ? 1 : 0));
  BufferRef buffer = work.Writable(tensor, is_sole, Work::Contents::kDiscard);
  if (buffer->has_memory()) Repeat(work, buffer->address, tensor.byte_size(), {pattern, element});
  return {std::move(buffer), tensor};
}

DeviceTensor Copy(const OpOperands& op, const DeviceTensor& source,
                  const DeviceTensor& destination) {
  if (source.dtype() != destination.dtype() || source.shape() != destination.shape()) {
    throw StatusError({StatusCode::kInvalidArgument,
                       absl::StrCat("cannot copy a tensor of ", source.TypeAndShape(),
                                    " to one of ", destination.TypeAndShape())});
  }
  Buffer& from = Buffer::Of(source);
  const bool is_sole = op.IsSole(1, destination);
  const std::array access = {Access{&from, Access::kUnknown, op.IsSole(0, source)}};
  Work work(Device::Get(destination.device()), &op.context(), access);
  const CUdeviceptr address = work.ReadFromPeer(from);
  BufferRef to = work.Writable(destination, is_sole, Work::Contents::kDiscard);
  const size_t size = source.byte_size();
  if (size != 0 && from.device != to->device) {
    work.Check(
        driver.cuMemcpyPeerAsync(to->address, work.gpu().context.handle(), address,
                                 Device::Get(from.device).context.handle(), size, work.stream),
        "cuMemcpyPeerAsync");
  } else if (address != to->address) {
    work.Check(driver.cuMemcpyDtoDAsync(to->address, address, size, work.stream),
               "cuMemcpyDtoDAsync");
  }
  return {std::move(to), destination};
}

AsyncValueRef<DeviceTensor> UploadTo(const Tensor& tensor, Attribute<int32_t> device,
                                     ExecutionContext context) {
  return StartUpload(context, tensor, Device::Get(*device));
}

// Taken as it is, the operand is not held until the result is ready, so its memory can be reused.
AsyncValueRef<Tensor> DownloadFrom(const OpOperands& op, AsIs<DeviceTensor> /*tensor*/) {
  const auto& tensor = op.Get<DeviceTensor>(0);
  return StartDownload(ExecutionContext(op.context()), tensor, op.IsSole(0, tensor));
}

AsyncValueRef<Chain> WaitFor(const OpOperands& op, AsIs<DeviceTensor> /*tensor*/) {
  return StartWait(ExecutionContext(op.context()), op.Get<DeviceTensor>(0));
}

int64_t SizeOf(const DeviceTensor& tensor) { return static_cast<int64_t>(tensor.size()); }

Shape GetShape(const DeviceTensor& tensor) { return tensor.shape(); }

}  // namespace

void AddTensorKernels(KernelRegistry registry) {
  const auto add = [&](std::string_view name, Kernel kernel, uint32_t traits,
                       std::vector<std::string> attributes = {}) {
    internal::ThrowIfError(registry.Add(name, kernel, {traits, std::move(attributes)}));
  };
  constexpr uint32_t kCapturable = WEFT_TRAIT_CAPTURABLE;
  add("weft_gpu.allocate", kKernel<&Allocate>, kCapturable, {"device", "dtype", "shape"});
  add("weft_gpu.allocate_like", kKernel<&AllocateLike>, kCapturable, {"device"});
  add("weft_gpu.allocate_pinned", kKernel<&AllocatePinnedZeros>, 0, {"dtype", "shape"});
  add("weft_gpu.fill", kKernel<&Fill>, kCapturable);
  add("weft_gpu.copy", kKernel<&Copy>, kCapturable);
  add("weft_gpu.upload", kKernel<&UploadTo>, 0, {"device"});
  add("weft_gpu.download", kKernel<&DownloadFrom>, 0);
  add("weft_gpu.wait", kKernel<&WaitFor>, 0);
  add("weft_gpu.size", kKernel<&SizeOf>, kCapturable);
  add("weft_gpu.shape", kKernel<&GetShape>, 0);
}

}  // namespace weft::gpu
