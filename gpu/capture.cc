#include "weft/gpu/capture.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace weft::gpu {

Capture::~Capture() { Abandon(); }

Footprint& Capture::Admit(Device& device) {
  if (device_ != nullptr && device_ != &device)
    throw StatusError({StatusCode::kUnimplemented, "a graph is captured on one GPU"});
  device_ = &device;
  ++turns_;
  return footprint;
}

// Each later stream joins the capture at its start, so it depends on nothing.
std::unique_ptr<Queue> Capture::NewQueue(uint32_t number) {
  Context& context = device_->context;
  auto queue = std::make_unique<Queue>(context, number, number);
  if (number != 0) {
    queue->WaitFor(*begun_);
    return queue;
  }
  begun_.emplace(context);
  context.Check(driver.cuStreamBeginCapture(queue->stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
                "cuStreamBeginCapture");
  origin_ = queue->stream();
  absl::Cleanup abandon = [this] { Abandon(); };
  begun_->Record(origin_);
  std::move(abandon).Cancel();
  return queue;
}

Capture::StandInBuffer& Capture::AddStandIn(const Buffer& real, void (*destroy)(WeftGpuObject*)) {
  StandInBuffer& stand_in = stand_ins_.emplace_back(real.kind, real.device, destroy);
  stand_in.capture = this;
  stand_in.start = stand_in.address = real.address;
  return stand_in;
}

BufferRef Capture::StandIn(const Buffer& real, bool is_sole) {
  StandInBuffer& stand_in = AddStandIn(real, [](WeftGpuObject* self) { self->references = 0; });
  stand_in.references += stand_in.spare_references = is_sole ? 0 : 1;
  return BufferRef::Adopt(&stand_in);
}

const Buffer& Capture::AddRealBlock(Device& device, size_t size) {
  BufferRef block;
  {
    OrderLock lock(order_lock);
    block = device.memory.Take(size, nullptr, lock);
  }
  return *real_blocks.emplace_back(std::move(block));
}

BufferRef Capture::NewBlock(Device& device, size_t size) {
  return StandIn(AddRealBlock(device, size), true);
}

Buffer* Capture::Grow(FreeList& list, bool /*is_needed*/) {
  StandInBuffer& stand_in = AddStandIn(AddRealBlock(*device_, list.block_size), &Recycle);
  stand_in.free_list = &list;
  return &stand_in;
}

// Every stream must have rejoined the first. If one cannot, ending the capture says why.
CUresult Capture::End(CUgraph& graph) noexcept {
  for (const std::unique_ptr<Queue>& queue : QueuePool::queues()) {
    if (queue->stream() == origin_) continue;
    if (driver.cuEventRecord(begun_->handle(), queue->stream()) == CUDA_SUCCESS)
      driver.cuStreamWaitEvent(origin_, begun_->handle(), CU_EVENT_WAIT_DEFAULT);
  }
  return driver.cuStreamEndCapture(std::exchange(origin_, nullptr), &graph);
}

CUgraphExec Capture::Instantiate() {
  Context& context = device_->context;
  const CurrentContext current_context(context);
  CUgraph graph = nullptr;
  context.Check(End(graph), "cuStreamEndCapture");
  const OutsideCapture outside;
  CUgraphExec executable = nullptr;
  const CUresult result = driver.cuGraphInstantiate(&executable, graph, 0);
  driver.cuGraphDestroy(graph);
  context.Check(result, "cuGraphInstantiate");
  return executable;
}

void Capture::Abandon() noexcept {
  if (origin_ == nullptr) return;
  const CurrentContext current_context(device_->context);
  if (CUgraph graph = nullptr; End(graph) == CUDA_SUCCESS) driver.cuGraphDestroy(graph);
}

bool Capture::IsReferredTo() const {
  return std::ranges::any_of(stand_ins_, [](const StandInBuffer& stand_in) {
    return __atomic_load_n(&stand_in.references, __ATOMIC_ACQUIRE) != stand_in.spare_references;
  });
}

}  // namespace weft::gpu
