#include "weft/kernels/cpu/tuned/onednn_step.h"

#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "oneapi/dnnl/dnnl_threadpool_iface.hpp"
#include "weft/kernels/cpu/tuned/loop_nest.h"

namespace weft::tensor::tuned {
namespace {

using Layout = const_dnnl_memory_desc_t;

// Lends the threads of a call to oneDNN. Calls that run the same primitives may use it in turn.
class Stream final : dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit Stream(int threads)
      : threads_(threads),
        stream_(Create(OneDnn().dnnl_threadpool_interop_stream_create, OneDnn().engine,
                       static_cast<threadpool_iface*>(this))) {}

  void Begin(const StepCall& call) {
    call_ = &call;
    memories_used_ = 0;
    // This is a setting of the calling thread.
    Check(OneDnn().dnnl_threadpool_interop_set_max_concurrency(threads_));
  }

  // Each call must ask for the same layouts in the same order.
  dnnl_memory_t NextMemory(Layout layout, void* data) {
    if (memories_used_ == memories_.size()) {
      memories_.push_back(Create(OneDnn().dnnl_memory_create, layout, OneDnn().engine, data));
    } else {
      Check(OneDnn().dnnl_memory_set_data_handle(memories_[memories_used_].get(), data));
    }
    return memories_[memories_used_++].get();
  }

  void Execute(dnnl_primitive_t primitive, std::span<const dnnl_exec_arg_t> arguments) {
    const dnnl_status_t status = OneDnn().dnnl_primitive_execute(
        primitive, stream_.get(), static_cast<int>(arguments.size()), arguments.data());
    if (failure_) std::rethrow_exception(failure_);
    Check(status);
  }

 private:
  int get_num_threads() const override { return threads_; }
  bool get_in_parallel() const override { return is_in_parallel_; }
  uint64_t get_flags() const override { return 0; }
  void wait() override {}

  // No exception may pass through oneDNN.
  void parallel_for(int count, const std::function<void(int, int)>& body) override try {
    if (failure_) return;
    call_->ParallelFor(count, [&](size_t index) {
      const absl::Cleanup leave = [was = std::exchange(is_in_parallel_, true)] {
        is_in_parallel_ = was;
      };
      body(static_cast<int>(index), count);
    });
  } catch (...) {
    failure_ = std::current_exception();
  }

  static inline thread_local bool is_in_parallel_ = false;
  const StepCall* call_ = nullptr;
  const int threads_;
  Owned<dnnl_stream_t> stream_;
  std::vector<Owned<dnnl_memory_t>> memories_;
  size_t memories_used_ = 0;
  std::exception_ptr failure_;
};

// One step's streams that no call is using.
class IdleStreams {
 public:
  std::unique_ptr<Stream> Take(int threads) {
    const std::lock_guard lock(mutex_);
    if (streams_.empty()) return std::make_unique<Stream>(threads);
    std::unique_ptr<Stream> stream = std::move(streams_.back());
    streams_.pop_back();
    return stream;
  }
  void Add(std::unique_ptr<Stream> stream) {
    const std::lock_guard lock(mutex_);
    streams_.push_back(std::move(stream));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Stream>> streams_;
};

class Primitive {
 public:
  struct Argument {
    int role;
    const void* data;
  };

  explicit Primitive(Owned<dnnl_primitive_desc_t> description)
      : description_(std::move(description)),
        primitive_(Create(OneDnn().dnnl_primitive_create, description_.get())) {}

  static Primitive Reorder(Layout from, Layout to) {
    const OneDnnApi& api = OneDnn();
    return Primitive(Create(api.dnnl_reorder_primitive_desc_create, from, api.engine, to,
                            api.engine, api.attributes));
  }

  Layout LayoutOf(int role) const {
    return OneDnn().dnnl_primitive_desc_query_md(description_.get(), dnnl_query_exec_arg_md, role);
  }
  size_t BytesOf(int role) const { return OneDnn().dnnl_memory_desc_get_size(LayoutOf(role)); }
  size_t scratch_bytes() const { return BytesOf(DNNL_ARG_SCRATCHPAD); }

  void Run(Stream& stream, std::span<const Argument> arguments, void* scratch) const {
    absl::InlinedVector<dnnl_exec_arg_t, 5> bound;
    const auto bind = [&](const Argument& argument) {
      bound.push_back({argument.role, stream.NextMemory(LayoutOf(argument.role),
                                                        const_cast<void*>(argument.data))});
    };
    std::ranges::for_each(arguments, bind);
    if (scratch_bytes() != 0) bind({DNNL_ARG_SCRATCHPAD, scratch});
    stream.Execute(primitive_.get(), bound);
  }

  // Of a reorder.
  void Copy(Stream& stream, const void* from, void* to, void* scratch) const {
    Run(stream, std::to_array<Argument>({{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}), scratch);
  }

 private:
  Owned<dnnl_primitive_desc_t> description_;
  Owned<dnnl_primitive_t> primitive_;
};

struct alignas(64) CacheLine {
  std::array<std::byte, 64> bytes;
};

std::unique_ptr<CacheLine[]> AllocateAligned(size_t bytes) {
  return std::make_unique_for_overwrite<CacheLine[]>(DivideUp(bytes, sizeof(CacheLine)));
}

// For the whole process. A small model is quicker for its packed copies, and a large one must not
// hold its weights twice.
constexpr size_t kMostPackedBytes = size_t{16} << 20;
constinit std::atomic<size_t> packed_bytes = 0;

// A constant in the layout that a primitive chose.
struct PackedConstant {
  PackedConstant(Layout chosen, size_t bytes)
      : layout(Create(OneDnn().dnnl_memory_desc_clone, chosen)),
        data(AllocateAligned(bytes)),
        bytes(bytes) {
    packed_bytes += bytes;
  }
  ~PackedConstant() { packed_bytes -= bytes; }

  const Owned<dnnl_memory_desc_t> layout;
  const std::unique_ptr<CacheLine[]> data;
  const size_t bytes;
};

// Steps for different shapes share a packed constant for as long as any of them lives. The constant
// outlives them, so until then its address stands for its elements. Null if there is no room.
std::shared_ptr<const PackedConstant> Pack(const void* constant, const Primitive& reorder,
                                           int threads) {
  struct Cache {
    std::mutex mutex;
    std::multimap<const void*, std::weak_ptr<const PackedConstant>> entries;
    size_t size_to_sweep_at = 0;
  };
  static Cache& cache = *new Cache;
  const Layout layout = reorder.LayoutOf(DNNL_ARG_TO);
  const std::lock_guard lock(cache.mutex);
  for (auto [entry, end] = cache.entries.equal_range(constant); entry != end; ++entry) {
    auto packed = entry->second.lock();
    if (packed && OneDnn().dnnl_memory_desc_equal(packed->layout.get(), layout) != 0) return packed;
  }
  const size_t bytes = reorder.BytesOf(DNNL_ARG_TO);
  if (packed_bytes + bytes > kMostPackedBytes) return nullptr;
  if (cache.entries.size() >= cache.size_to_sweep_at) {
    std::erase_if(cache.entries, [](const auto& entry) { return entry.second.expired(); });
    cache.size_to_sweep_at = 2 * cache.entries.size();
  }

  auto packed = std::make_shared<const PackedConstant>(layout, bytes);
  const StepCall on_this_thread(nullptr, nullptr);
  Stream stream(threads);
  stream.Begin(on_this_thread);
  reorder.Copy(stream, constant, packed->data.get(),
               AllocateAligned(reorder.scratch_bytes()).get());
  cache.entries.emplace(constant, packed);
  return packed;
}

// How an operand or the result reaches the primitive: packed, reordered, or else as it is.
struct Passage {
  int role;
  std::shared_ptr<const PackedConstant> packed;
  std::optional<Primitive> reorder;
  size_t offset = 0;  // Of the reordered twin, in the scratch memory.
};

struct PrimitiveStep {
  // A stream that has met an error is not used again.
  void operator()(const StepCall& call) const {
    std::unique_ptr<Stream> stream = idle->Take(threads);
    stream->Begin(call);
    Run(*stream, call);
    idle->Add(std::move(stream));
  }

  void Run(Stream& stream, const StepCall& call) const {
    const size_t result = passages.size() - 1;
    std::byte* const twins = call.data<std::byte>(result + 1);
    std::byte* const scratch = twins + twin_bytes;
    absl::InlinedVector<Primitive::Argument, 4> arguments;
    for (size_t i = 0; i <= result; ++i) {
      const Passage& passage = passages[i];
      void* data = passage.packed ? passage.packed->data.get() : call.data(i);
      if (passage.reorder) {
        if (i != result) passage.reorder->Copy(stream, data, twins + passage.offset, scratch);
        data = twins + passage.offset;
      }
      arguments.push_back({passage.role, data});
    }
    primitive.Run(stream, arguments, scratch);
    if (const auto& reorder = passages[result].reorder)
      reorder->Copy(stream, arguments[result].data, call.data(result), scratch);
  }

  Primitive primitive;
  int threads;
  std::vector<Passage> passages;
  size_t twin_bytes = 0;
  std::unique_ptr<IdleStreams> idle = std::make_unique<IdleStreams>();
};

Owned<dnnl_memory_desc_t> OwnLayout(const PrimitiveTensor& tensor) {
  return Create(OneDnn().dnnl_memory_desc_create_with_strides, static_cast<int>(tensor.dims.size()),
                tensor.dims.data(), dnnl_f32,
                tensor.strides.empty() ? nullptr : tensor.strides.data());
}

Owned<dnnl_memory_desc_t> AnyLayout(const Dims& dims) {
  return Create(OneDnn().dnnl_memory_desc_create_with_tag, static_cast<int>(dims.size()),
                dims.data(), dnnl_f32, dnnl_format_tag_any);
}

}  // namespace

Step MakePrimitiveStep(
    const Problem& problem, std::span<const PrimitiveTensor> tensors,
    absl::FunctionRef<Owned<dnnl_primitive_desc_t>(std::span<const Layout>)> describe) {
  // ThreadSanitizer sees a race in oneDNN's cache of primitives when two threads make them at once.
  static std::recursive_mutex& one_at_a_time = *new std::recursive_mutex;
  const std::lock_guard lock(one_at_a_time);
  Check(OneDnn().dnnl_threadpool_interop_set_max_concurrency(problem.threads));
  std::vector<Owned<dnnl_memory_desc_t>> owners;
  std::vector<Layout> offered;
  for (const PrimitiveTensor& tensor : tensors) {
    owners.push_back(tensor.has_free_layout ? AnyLayout(tensor.dims) : OwnLayout(tensor));
    offered.push_back(owners.back().get());
  }
  PrimitiveStep step = {Primitive(describe(offered)), problem.threads};

  size_t scratch_bytes = step.primitive.scratch_bytes();
  for (size_t i = 0; i < tensors.size(); ++i) {
    Passage& passage = step.passages.emplace_back(Passage{tensors[i].role});
    const auto ours = OwnLayout(tensors[i]);
    const Layout chosen = step.primitive.LayoutOf(passage.role);
    if (OneDnn().dnnl_memory_desc_equal(ours.get(), chosen) != 0) continue;
    const bool is_result = i == problem.operands.size();
    Primitive reorder =
        is_result ? Primitive::Reorder(chosen, ours.get()) : Primitive::Reorder(ours.get(), chosen);
    if (!is_result && problem.constants[i] != nullptr) {
      passage.packed = Pack(problem.constants[i], reorder, problem.threads);
      if (passage.packed) continue;
      if (tensors[i].is_free_only_if_packed) {
        std::vector<PrimitiveTensor> fixed(tensors.begin(), tensors.end());
        fixed[i].has_free_layout = fixed[i].is_free_only_if_packed = false;
        return MakePrimitiveStep(problem, fixed, describe);
      }
    }
    scratch_bytes = std::max(scratch_bytes, reorder.scratch_bytes());
    passage.reorder = std::move(reorder);
    passage.offset = step.twin_bytes;
    step.twin_bytes += WholeCacheLines(step.primitive.BytesOf(passage.role));
  }
  // Never none, so that the step always has a place for it.
  scratch_bytes = std::max<size_t>(scratch_bytes + step.twin_bytes, 1);
  return Step::Of(std::move(step), scratch_bytes);
}

}  // namespace weft::tensor::tuned
