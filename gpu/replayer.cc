#include "weft/gpu/replayer.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "weft/gpu/module.h"
#include "weft/gpu/recording.h"
#include "weft/host_context/run.h"

namespace weft::gpu {
namespace {

// For each sequence. Past this, the one that was used longest ago goes.
constexpr size_t kMaxRecordings = 16;
// A capture costs as much as many calls. So once a sequence has had kMaxRecordings, it earns one
// more for each this many calls.
constexpr size_t kCallsPerCapture = 256;
constexpr int kMaxFailures = 3;
// Copying this much on the GPU takes about as long as one launch.
constexpr size_t kMostStagedBytes = size_t{4} << 20;
// An input is staged once its address has changed this often.
constexpr uint8_t kMovesBeforeStaging = 2;

constinit std::atomic<bool> may_capture = true;

// Everything that a sequence's work depends on, other than the addresses of `tensors`.
struct Inputs {
  // False if there is an input that a graph cannot stand for.
  bool Read(const OpOperands& operands) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!operands.IsHandle(i)) {
        key.push_back(operands.slot(i));
      } else if (const auto* tensor = operands.Find<DeviceTensor>(i)) {
        AddTensor(i, *tensor, operands.IsSole(i, *tensor));
      } else if (const auto* module = operands.Find<Module>(i)) {
        key.push_back(uint64_t{LoadedModule::Of(*module).serial} << 32);
      } else {
        return false;
      }
    }
    return true;
  }

  void AddTensor(size_t index, const DeviceTensor& tensor, bool is_sole) {
    const Buffer& buffer = Buffer::Of(tensor);
    is_sole = is_sole && buffer.kind == Buffer::Kind::kOwn;
    key.push_back(tensor.dtype() | (tensor.shape().rank() << 8) | (buffer.device << 16) |
                  (static_cast<uint64_t>(buffer.kind) << 24) | (uint64_t{is_sole} << 31));
    key.insert(key.end(), tensor.shape().extents().begin(), tensor.shape().extents().end());
    if (buffer.has_memory()) tensors.push_back({index, &tensor, is_sole});
  }

  absl::InlinedVector<uint64_t, 64> key;
  absl::InlinedVector<TensorInput, 16> tensors;
};

// Kept graphs may have a quarter of a device's limit. A new one takes the place of the old.
std::unique_ptr<Recording> WithinBudget(std::unique_ptr<Recording> recording) {
  if (recording == nullptr) return nullptr;
  const Device& device = recording->device();
  const size_t budget = device.memory.Usage().byte_limit / 4;
  if (recording->bytes() > budget) return nullptr;
  if (device.graph_bytes > budget) DropIdleGraphs(device.context.number());
  return recording;
}

class GraphReplayer;

// One lock serves all sequences: it is held only to look, and memory is reclaimed from any of them.
struct AllReplayers {
  static AllReplayers& Get() {
    static auto* const all = new AllReplayers;
    return *all;
  }

  std::mutex mutex;
  std::list<GraphReplayer*> list;
};

class GraphReplayer final : public Replayer {
 public:
  GraphReplayer() {
    const std::lock_guard lock(all_.mutex);
    place_ = all_.list.insert(all_.list.end(), this);
  }
  ~GraphReplayer() override {
    const std::lock_guard lock(all_.mutex);
    all_.list.erase(place_);
  }

  bool Replay(SequenceCall& call, std::span<WeftSlot> outputs) noexcept override {
    // Whatever went wrong, the kernels will meet it too, and report it at the right op.
    try {
      Inputs inputs;
      if (failures_ >= kMaxFailures || !inputs.Read(OpOperands(call.inputs, call.frame)))
        return false;
      Entries taken = Take(call, inputs);
      if (taken.empty()) return false;
      Recording& recording = *taken.front().recording;
      recording.Launch(call, inputs.tensors, outputs);
      ++recording.device().graphs_replayed;
      const std::lock_guard lock(all_.mutex);
      idle_.splice(idle_.begin(), taken);
      if (idle_.size() > kMaxRecordings) taken.splice(taken.end(), idle_, std::prev(idle_.end()));
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  struct Entry {
    std::vector<uint64_t> key;
    std::unique_ptr<Recording> recording;
  };
  using Entries = std::list<Entry>;

  // Needs the lock.
  void MoveIdleTo(Entries& dropped, int device) {
    for (auto entry = idle_.begin(); entry != idle_.end();) {
      const auto next = std::next(entry);
      if (entry->recording->device().context.number() == device)
        dropped.splice(dropped.end(), idle_, entry);
      entry = next;
    }
  }

 private:
  struct Movement {
    CUdeviceptr last_address = 0;
    uint8_t moves = 0;
  };

  // A recording for these inputs, which may be new; or none.
  Entries Take(SequenceCall& call, const Inputs& inputs) {
    Entries taken;
    std::unique_lock lock(all_.mutex);
    credit_ = std::min(credit_ + 1, kMaxRecordings * kCallsPerCapture);
    const auto found = std::ranges::find_if(idle_, [&](const Entry& entry) {
      return std::ranges::equal(entry.key, inputs.key) && entry.recording->Accepts(inputs.tensors);
    });
    if (found != idle_.end()) {
      taken.splice(taken.end(), idle_, found);
      return taken;
    }
    if (!may_capture || !NoteMiss(call, inputs) || credit_ < kCallsPerCapture) return taken;
    credit_ -= kCallsPerCapture;
    std::vector<bool> is_staged;
    for (const TensorInput& input : inputs.tensors) is_staged.push_back(IsStaged(input));
    lock.unlock();

    if (std::unique_ptr<Recording> recording = Record(call, inputs, is_staged))
      taken.push_back({{inputs.key.begin(), inputs.key.end()}, std::move(recording)});
    return taken;
  }

  std::unique_ptr<Recording> Record(SequenceCall& call, const Inputs& inputs,
                                    const std::vector<bool>& is_staged) {
    std::unique_ptr<Recording> recording;
    try {
      recording = WithinBudget(Recording::Make(call, inputs.tensors, is_staged));
    } catch (const StatusError&) {  // NOLINT(bugprone-empty-catch): it counts as a failure below.
    }
    if (recording != nullptr) {
      failures_ = 0;
      ++recording->device().graphs_captured;
    } else if (call.inputs.context.run->cancellation() == nullptr) {
      ++failures_;
    }
    return recording;
  }

  bool IsStaged(const TensorInput& input) const {
    return movements_[input.index].moves >= kMovesBeforeStaging &&
           input.tensor->byte_size() <= kMostStagedBytes &&
           Buffer::Of(*input.tensor).kind != Buffer::Kind::kForeignWritable;
  }

  // Returns whether a recent miss would have had the same recording.
  bool NoteMiss(const SequenceCall& call, const Inputs& inputs) {
    movements_.resize(call.inputs.count);
    size_t hash = absl::HashOf(inputs.key);
    for (const TensorInput& input : inputs.tensors) {
      const CUdeviceptr address = Buffer::Of(*input.tensor).address;
      auto& [last_address, moves] = movements_[input.index];
      if (last_address != 0 && last_address != address && moves < kMovesBeforeStaging) ++moves;
      last_address = address;
      hash = absl::HashOf(hash, IsStaged(input) ? 0 : address);
    }
    if (std::ranges::count(recent_misses_, hash) != 0) return true;
    recent_misses_[misses_++ % recent_misses_.size()] = hash;
    return false;
  }

  AllReplayers& all_ = AllReplayers::Get();
  std::list<GraphReplayer*>::iterator place_;
  std::atomic<int> failures_ = 0;  // Captures in a row that gave no graph.

  Entries idle_;  // The last used is first. One that is being launched is in its thread's list.
  size_t credit_ = kMaxRecordings * kCallsPerCapture;
  std::vector<Movement> movements_;  // By input.
  std::array<size_t, 2 * kMaxRecordings> recent_misses_ = {};
  size_t misses_ = 0;
};

}  // namespace

std::unique_ptr<Replayer> NewReplayer() { return std::make_unique<GraphReplayer>(); }

void AllowGraphCapture(bool allowed) { may_capture = allowed; }

void DropIdleGraphs(int device) {
  GraphReplayer::Entries dropped;
  AllReplayers& all = AllReplayers::Get();
  const std::lock_guard lock(all.mutex);
  for (GraphReplayer* replayer : all.list) replayer->MoveIdleTo(dropped, device);
}

}  // namespace weft::gpu
