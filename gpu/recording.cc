#include "weft/gpu/recording.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "weft/gpu/work.h"

namespace weft::gpu {
namespace {

using internal::AddressToSlot;

bool IsHandle(uint32_t slot) { return (slot & WEFT_OPERAND_HANDLE) != 0; }

// Runs the sequence with `replaced` in place of those inputs that it has a value for. Gives its
// outputs: `bits` for all, and values for the handles. Returns false if it failed.
bool Rehearse(Capture& capture, SequenceCall& call, std::vector<AsyncValue> replaced,
              std::vector<WeftSlot>& bits, std::vector<AsyncValue>& values) {
  const OpOperands operands(call.inputs, call.frame);
  std::vector<WeftSlot> inputs(operands.size());
  bits.resize(call.outputs.size());
  values.resize(call.outputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!replaced[i] && operands.IsHandle(i)) replaced[i] = AsyncValue::Share(operands.handle(i));
    inputs[i] = replaced[i] ? AddressToSlot(replaced[i].Release()) : operands.slot(i);
  }
  Capture* const outer = std::exchange(Capture::current, &capture);
  const bool succeeded = call.Rehearse(inputs, bits);
  Capture::current = outer;
  for (size_t i = 0; succeeded && i < bits.size(); ++i) {
    if (IsHandle(call.outputs[i]))
      values[i] = AsyncValue::Adopt(internal::SlotToAddress<WeftValue>(bits[i]));
  }
  return succeeded;
}

}  // namespace

std::unique_ptr<Recording> Recording::Make(SequenceCall& call, std::span<const TensorInput> tensors,
                                           const std::vector<bool>& is_staged) {
  std::unique_ptr<Recording> recording(new Recording);
  auto capture = std::make_unique<Capture>();
  const absl::Cleanup end = [&] {
    capture->Abandon();
    // A kernel has kept a tensor that never had contents. Using that is an error, not a crash.
    if (capture->IsReferredTo()) (void)capture.release();
  };
  if (!recording->Record(*capture, call, tensors, is_staged) || capture->IsReferredTo() ||
      capture->turns() < 2)
    return nullptr;
  recording->device_ = capture->device();
  for (auto& [address, module] : capture->footprint.held)
    recording->modules_.push_back(std::move(module));
  recording->graph_ = capture->Instantiate();
  recording->blocks_ = std::move(capture->real_blocks);
  for (const BufferRef& block : recording->blocks_)
    recording->bytes_ += block->free_list->block_size;
  recording->device_->graph_bytes += recording->bytes_;
  return recording;
}

bool Recording::Record(Capture& capture, SequenceCall& call, std::span<const TensorInput> tensors,
                       const std::vector<bool>& is_staged) {
  std::vector<AsyncValue> replaced(call.inputs.count);
  std::vector<Buffer*> stand_ins;
  absl::flat_hash_map<CUdeviceptr, size_t> writable_inputs;
  absl::flat_hash_map<const Buffer*, size_t> input_of;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const auto [index, tensor, is_sole] = tensors[i];
    const Buffer& real = Buffer::Of(*tensor);
    Input& input = inputs_.emplace_back();
    BufferRef stand_in;
    if (is_staged[i]) {
      stand_in = capture.NewBlock(Device::Get(real.device), tensor->byte_size());
      input.staging = capture.real_blocks.back().get();
    } else {
      input.address = real.address;
      // Inputs that share writable memory must share their uses too.
      const size_t first = real.kind == Buffer::Kind::kForeignWritable
                               ? writable_inputs.try_emplace(real.address, i).first->second
                               : i;
      stand_in = first == i ? capture.StandIn(real, is_sole) : BufferRef::Share(stand_ins[first]);
      input_of.try_emplace(stand_in.get(), i);
    }
    stand_ins.push_back(stand_in.get());
    replaced[index] =
        MakeValue<DeviceTensor>(std::move(stand_in), tensor->dtype(), tensor->shape());
  }

  std::vector<WeftSlot> bits;
  std::vector<AsyncValue> values;
  if (!Rehearse(capture, call, std::move(replaced), bits, values)) return false;

  for (size_t i = 0; i < tensors.size(); ++i) {
    if (capture.device() != Device::Find(stand_ins[i]->device)) return false;
    inputs_[i].is_written = stand_ins[i]->written.queue != nullptr;
  }
  absl::flat_hash_map<CUdeviceptr, Buffer*> block_at;
  for (const BufferRef& block : capture.real_blocks) block_at[block->address] = block.get();
  for (size_t i = 0; i < values.size(); ++i) {
    Output& output = outputs_.emplace_back(bits[i]);
    if (!values[i]) continue;
    if (!values[i].Holds<DeviceTensor>()) return false;
    const auto& tensor = values[i].Get<DeviceTensor>();
    Buffer& buffer = Buffer::Of(tensor);
    output.dtype = tensor.dtype();
    output.shape = tensor.shape();
    if (!buffer.has_memory()) {
      output.buffer = &buffer;
    } else if (buffer.capture != &capture) {
      return false;
    } else if (const auto input = input_of.find(&buffer); input != input_of.end()) {
      output.input = input->second;
    } else {
      output.buffer = block_at.at(buffer.address);
    }
  }
  return true;
}

Recording::~Recording() {
  if (graph_ == nullptr) return;
  device_->graph_bytes -= bytes_;
  const CurrentContext current(device_->context);
  const OutsideCapture outside;
  driver.cuGraphExecDestroy(graph_);
}

bool Recording::Accepts(std::span<const TensorInput> tensors) const {
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (inputs_[i].staging == nullptr &&
        inputs_[i].address != Buffer::Of(*tensors[i].tensor).address)
      return false;
  }
  return std::ranges::all_of(blocks_, &BufferRef::unique);
}

void Recording::Launch(const SequenceCall& call, std::span<const TensorInput> tensors,
                       std::span<WeftSlot> outputs) {
  absl::InlinedVector<AsyncValue, 8> results(outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    if (output.dtype == WEFT_DTYPE_NONE) continue;
    Buffer* buffer =
        output.buffer != nullptr ? output.buffer : &Buffer::Of(*tensors[output.input].tensor);
    results[i] = MakeValue<DeviceTensor>(BufferRef::Share(buffer), output.dtype, output.shape);
  }

  absl::InlinedVector<Access, 16> accesses;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const bool writes = inputs_[i].is_written && inputs_[i].staging == nullptr;
    accesses.push_back({&Buffer::Of(*tensors[i].tensor), writes ? Access::kWrite : Access::kRead,
                        tensors[i].is_sole});
  }
  for (const BufferRef& block : blocks_) accesses.push_back({block.get(), Access::kWrite, false});
  Work work(*device_, &call.inputs.context, accesses);
  for (const internal::GpuRef<>& module : modules_) work.Hold(*module);
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (inputs_[i].staging == nullptr) continue;
    const DeviceTensor& tensor = *tensors[i].tensor;
    work.Check(driver.cuMemcpyDtoDAsync(inputs_[i].staging->address, Buffer::Of(tensor).address,
                                        tensor.byte_size(), work.stream),
               "cuMemcpyDtoDAsync");
  }
  work.Check(driver.cuGraphLaunch(graph_, work.stream), "cuGraphLaunch");
  for (size_t i = 0; i < outputs_.size(); ++i)
    outputs[i] = results[i] ? AddressToSlot(results[i].Release()) : outputs_[i].bits;
}

}  // namespace weft::gpu
