#include "weft/cpp_tests/gpu/fake/driver/allocation.h"

#include <cstring>
#include <deque>

#include "weft/cpp_tests/gpu/fake/driver/pinned_watch.h"
#include "weft/cpp_tests/gpu/fake/kernels/kernel_abi.h"

namespace weft::fake_cuda {
namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kPinnedLimit = size_t{4} << 30;
// Freed memory keeps its addresses until this much more has been freed.
constexpr size_t kQuarantineBytes = 64 << 20;

// With a gap, so that an overrun does not land in a neighbour.
size_t Footprint(size_t size) { return (size / kAlignment + 4) * kAlignment; }

struct Heap {
  std::map<const void*, std::shared_ptr<Allocation>> by_address;
  std::deque<const Allocation*> quarantine;
  size_t quarantined_bytes = 0;
  size_t pinned_bytes = 0;
  std::set<std::string> op_names;
};

size_t& BytesUsed(Allocation::Kind kind, Context& context) {
  return kind == Allocation::Kind::kPinned ? The<Heap>().pinned_bytes : context.memory_used;
}

const std::string* NameOf(const Op& op) {
  std::string name = "'" + op.work->name + "'";
  if (op.in_graph) name += " in a graph";
  if (op.stream != nullptr)
    name += " on stream " + std::to_string(reinterpret_cast<uintptr_t>(op.stream));
  return &*The<Heap>().op_names.insert(std::move(name)).first;
}

}  // namespace

std::shared_ptr<Allocation> Allocation::Make(Kind kind, Context& context, size_t size) {
  const size_t limit = kind == Kind::kPinned ? kPinnedLimit : context.memory_size;
  size_t& used = BytesUsed(kind, context);
  Require(size <= limit && used <= limit - size, CUDA_ERROR_OUT_OF_MEMORY);
  auto allocation = std::make_shared<Allocation>(kind, context, size);
  used += size;
  The<Heap>().by_address.emplace(allocation->data(), allocation);
  return allocation;
}

std::shared_ptr<Allocation> Allocation::At(const void* address) {
  const auto& by_address = The<Heap>().by_address;
  auto found = by_address.upper_bound(address);
  if (found == by_address.begin() || !(--found)->second->Contains(address, 1)) return nullptr;
  return found->second;
}

size_t Allocation::PinnedBytes() { return The<Heap>().pinned_bytes; }

Allocation::Allocation(Kind kind, Context& context, size_t size)
    : kind(kind),
      context(context),
      size(size),
      data_(static_cast<std::byte*>(std::aligned_alloc(kAlignment, Footprint(size))), &std::free) {
  Require(data_ != nullptr, CUDA_ERROR_OUT_OF_MEMORY);
  std::memset(data(), kPoison, size);
}

std::string Allocation::Name() const {
  return "a block of " + std::to_string(size) + " bytes " +
         (pinned() ? "of page-locked memory" : "on " + context.Name());
}

bool Allocation::CheckAlive(const Op& op) const {
  if (freed_by_ != nullptr) {
    ReportViolation(*NameOf(op) + " uses " + Name() + ", and is not ordered before its free by " +
                    *freed_by_);
    return false;
  }
  if (!op.after.Covers(birth)) {
    ReportViolation(*NameOf(op) + " uses " + Name() + ", and is not ordered after its allocation");
    return false;
  }
  return true;
}

bool Allocation::Access(const Op& op, Touch touch, const void* start, size_t bytes) {
  const size_t begin = static_cast<const std::byte*>(start) - data();
  return CheckAlive(op) &&
         Record(op, touch == Touch::kRead ? "reads" : "writes", touch, begin, begin + bytes);
}

Allocation::Histories::iterator Allocation::SplitAt(size_t offset) {
  if (offset == size) return histories_.end();
  const auto next = histories_.upper_bound(offset);
  return histories_.try_emplace(next, offset, std::prev(next)->second);
}

bool Allocation::Record(const Op& op, const char* verb, Touch touch, size_t begin, size_t end) {
  const Use use = {op.epoch, NameOf(op)};
  const auto first = SplitAt(begin);
  const auto last = SplitAt(end);
  bool ordered = true;
  for (auto part = first; part != last; ++part) {
    const auto check = [&](const Use& earlier, const char* noun) {
      if (!ordered || earlier.epoch.timeline == op.epoch.timeline || op.after.Covers(earlier.epoch))
        return;
      ordered = false;
      ReportViolation("race: " + *use.who + " " + verb + " byte " + std::to_string(part->first) +
                      " of " + Name() + ", and is not ordered with the " + noun + " by " +
                      *earlier.who);
    };
    auto& [write, reads] = part->second;
    check(write, "write");
    if (touch == Touch::kWrite) {
      for (const Use& read : reads) check(read, "read");
    } else {
      std::erase_if(reads, [&](const Use& read) {
        return read.epoch.timeline == op.epoch.timeline || op.after.Covers(read.epoch);
      });
      reads.push_back(use);
    }
  }
  if (touch == Touch::kWrite) {
    histories_.erase(std::next(first), last);
    first->second = {use};
  }
  return ordered;
}

void Allocation::Release() {
  released_ = true;
  BytesUsed(kind, context) -= size;
}

void Allocation::Free(const Op& op) {
  if (CheckAlive(op)) Record(op, "frees", Touch::kWrite, 0, size);
  freed_by_ = NameOf(op);
  DropWatches([&](const Watch& watch) { return watch.allocation.get() == this; });
  std::memset(data(), kPoison, size);

  Heap& heap = The<Heap>();
  while (heap.quarantined_bytes > kQuarantineBytes) {
    heap.quarantined_bytes -= Footprint(heap.quarantine.front()->size);
    heap.by_address.erase(heap.quarantine.front()->data());
    heap.quarantine.pop_front();
  }
  heap.quarantine.push_back(this);
  heap.quarantined_bytes += Footprint(size);
}

}  // namespace weft::fake_cuda
