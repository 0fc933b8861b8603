// The table through which a kernel's gpu::Stream reaches its Work.
#include <algorithm>
#include <new>
#include <optional>
#include <span>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "weft/gpu/blas_handle.h"
#include "weft/gpu/launch.h"
#include "weft/gpu/op_operands.h"
#include "weft/gpu/work.h"
#include "weft/host_context/thread_state.h"

namespace weft::gpu {
namespace {

using Accesses = absl::InlinedVector<Access, 8>;

// The Work of a kernel that takes a Stream.
class KernelWork : public Work {
 public:
  // A kernel that calls a function may have another run inside it, so they form a stack.
  static inline constinit thread_local KernelWork* innermost = nullptr;

  KernelWork(Device& device, const OpOperands& operands, const Accesses& accesses)
      : Work(device, &operands.context(), accesses),
        operands(operands),
        outer_(std::exchange(innermost, this)) {}
  ~KernelWork() { innermost = outer_; }

  static void* operator new(size_t size) {
    return internal::CheckAllocated(ThreadState::Get().blocks.Allocate(size));
  }
  static void operator delete(void* block, size_t size) {
    ThreadState::Get().blocks.Free(block, BlockCache::ClassOf(size));
  }

  // Memory that the kernel may still name in later calls, even if it has dropped the tensor.
  BufferRef Keep(BufferRef buffer) { return kept_.emplace_back(std::move(buffer)); }

  const OpOperands operands;

 private:
  KernelWork* const outer_;
  absl::InlinedVector<BufferRef, 4> kept_;
};

KernelWork& Of(WeftGpuWork* work) { return static_cast<KernelWork&>(*work); }

void* AsPointer(CUdeviceptr address) { return internal::SlotToAddress<void>(address); }

void Begin(const WeftOp* op, WeftFrame* frame, WeftGpuWork** work) {
  const OpOperands operands(op, frame);
  std::optional<int> device;
  Accesses accesses;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (const auto* tensor = operands.Find<DeviceTensor>(i)) {
      accesses.push_back({&Buffer::Of(*tensor), Access::kUnknown, operands.IsSole(i, *tensor)});
      device = device.value_or(tensor->device());
    } else if (const auto* module = operands.Find<Module>(i)) {
      device = device.value_or(module->device());
    }
  }
  *work = new KernelWork(Device::Get(device.value_or(0)), operands, accesses);
}

void Allocate(WeftGpuWork* work, size_t size, WeftGpuObject** buffer) {
  *buffer = Of(work).Keep(Of(work).Allocate(size)).Release();
}

void MakeWritable(WeftGpuWork* handle, const void* object, WeftGpuObject** buffer) {
  KernelWork& work = Of(handle);
  const auto& tensor = *static_cast<const DeviceTensor*>(object);
  *buffer = work.Keep(work.Writable(tensor, work.operands.IsSole(tensor), Work::Contents::kKeep))
                .Release();
}

void Address(WeftGpuObject* object, int writes, void** address) {
  KernelWork* work = KernelWork::innermost;
  if (work == nullptr) {
    throw StatusError({StatusCode::kFailedPrecondition,
                       "only a kernel that has a gpu::Stream may take a GPU tensor's address, on "
                       "its own thread; elsewhere use gpu::Lend or gpu::Download"});
  }
  auto& buffer = static_cast<Buffer&>(*object);
  if (work->HasWritten(buffer) || buffer.kind == Buffer::Kind::kEmpty) {
    *address = AsPointer(buffer.address);
  } else if (writes == 0) {
    *address = AsPointer(work->Read(buffer));
  } else {
    throw StatusError({StatusCode::kFailedPrecondition,
                       "a kernel may write only a GPU tensor that it has from Stream::Allocate or "
                       "Stream::Writable"});
  }
}

void Scratch(WeftGpuWork* work, size_t size, void** address) {
  *address = AsPointer(Of(work).Keep(Of(work).Allocate(size, true))->address);
}

void BlasHandle(WeftGpuWork* work, cublasLtContext** handle) {
  *handle = BlasHandleOf(Of(work).gpu().context);
}

void LaunchFunction(WeftGpuWork* work, WeftGpuObject* module, const WeftGpuLaunch* launch) {
  const DeviceFunction& function =
      static_cast<const LoadedModule&>(*module).Find({launch->kernel, launch->kernel_size});
  CheckArgumentSizes(function, {launch->argument_sizes, launch->argument_count});
  Of(work).Hold(*module);
  LaunchSizes sizes;
  *std::ranges::copy(launch->block, std::ranges::copy(launch->grid, sizes.begin()).out).out =
      launch->shared_bytes;
  Launch(Of(work), function, sizes, launch->arguments);
}

// The runtime's codes have the driver's numbers where both have one.
void Check(WeftGpuWork* work, int code, const char* what) {
  Of(work).Check(static_cast<CUresult>(code), what);
}

template <auto kFunction, typename... Args>
WeftError* Caught(Args... arguments) {
  try {
    kFunction(arguments...);
    return nullptr;
  } catch (...) {
    return CurrentExceptionStatus().Release();
  }
}

}  // namespace

constinit const WeftGpuApi kApi = {
    .struct_size = sizeof(WeftGpuApi),
    .begin = &Caught<&Begin>,
    .end = [](WeftGpuWork* work) { delete &Of(work); },
    .allocate = &Caught<&Allocate>,
    .make_writable = &Caught<&MakeWritable>,
    .address = &Caught<&Address>,
    .scratch = &Caught<&Scratch>,
    .blas = &Caught<&BlasHandle>,
    .launch = &Caught<&LaunchFunction>,
    .check = &Caught<&Check>,
};

}  // namespace weft::gpu
