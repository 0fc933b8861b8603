#include "weft/cpp_tests/gpu/fake/driver/kernel_memory.h"

#include <algorithm>

#include "weft/cpp_tests/gpu/fake/driver/pinned_watch.h"

namespace weft::fake_cuda {

std::shared_ptr<Allocation> AllocationForKernel(const Op& op, const void* start, size_t size) {
  auto allocation = Allocation::At(start);
  if (!allocation || !allocation->Contains(start, size) || !allocation->ReachableFrom(*op.context))
    return nullptr;
  allocation->mapped = true;
  DropWatches([&](const Watch& watch) { return watch.allocation == allocation; });
  return allocation;
}

KernelMemory::Touched* KernelMemory::Find(const void* start, size_t size) {
  for (Touched& touched : touched_) {
    if (touched.allocation->Contains(start, size)) return &touched;
  }
  const std::lock_guard lock(DriverMutex());
  const auto allocation = AllocationForKernel(op_, start, size);
  if (!allocation) return nullptr;
  violated_ = !allocation->CheckAlive(op_);
  if (violated_) return nullptr;
  return &touched_.emplace_back(
      Touched{allocation, {static_cast<uint8_t*>(std::calloc(allocation->size, 1)), &std::free}});
}

bool KernelMemory::Access(const void* start, size_t size, bool writes) {
  Touched* touched = Find(start, size);
  if (touched == nullptr) return false;
  const size_t begin = static_cast<const std::byte*>(start) - touched->allocation->data();
  touched->begin = std::min(touched->begin, begin);
  touched->end = std::max(touched->end, begin + size);
  uint8_t* marks = touched->marks.get() + begin;
  const auto mark = static_cast<uint8_t>(writes ? Touch::kWrite : Touch::kRead);
  for (size_t i = 0; i < size; ++i) marks[i] |= mark;
  return true;
}

void KernelMemory::Commit() {
  for (const auto& [allocation, owned_marks, begin, end] : touched_) {
    const uint8_t* marks = owned_marks.get();
    for (size_t run = begin, next = begin; run < end; run = next) {
      while (next < end && marks[next] == marks[run]) ++next;
      if (marks[run] == 0) continue;
      const Touch touch = marks[run] == uint8_t(Touch::kRead) ? Touch::kRead : Touch::kWrite;
      if (!allocation->Access(op_, touch, allocation->data() + run, next - run)) break;
    }
  }
}

}  // namespace weft::fake_cuda
