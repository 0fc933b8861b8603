#include "weft/gpu/guards/guards.h"

#include <algorithm>
#include <bitset>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "weft/gpu.h"
#include "weft/gpu/work.h"

namespace weft::gpu {
namespace {

constexpr size_t kGuardBytes = Guards::kGuardBytes;

struct Block {
  BufferRef buffer;
  size_t size;
  bool is_scratch;
  uint8_t pattern;
};

// As a float it is tiny, so that adding to it shows. Blocks differ, so that a copy that overruns
// both its source and its destination shows too.
uint8_t PatternOf(size_t block_number) { return 0xA1 + (block_number % 15); }

Status FaultOf(int number) {
  try {
    if (const Device* device = Device::Find(number)) device->context.CheckHealthy();
    return {};
  } catch (const StatusError& error) {
    return error.status();
  }
}

// The guard before the block, and then the one after it.
Tensor DownloadGuards(const Block& block) {
  BufferRef both;
  {
    Work work(Device::Get(block.buffer->device), nullptr);
    both = work.Allocate(2 * kGuardBytes);
    const CUdeviceptr start = work.Read(*block.buffer);
    for (const auto& [from, to] : {std::pair(start - kGuardBytes, both->address),
                                   std::pair(start + block.size, both->address + kGuardBytes)})
      work.Check(driver.cuMemcpyDtoDAsync(to, from, kGuardBytes, work.stream), "cuMemcpyDtoDAsync");
  }
  return *Download({std::move(both), WEFT_DTYPE_UI8, {2 * kGuardBytes}});
}

std::string Distance(size_t bytes) {
  return absl::StrCat(bytes == kGuardBytes ? "at least " : "up to ", bytes,
                      bytes == 1 ? " byte" : " bytes");
}

// Empty if the guards are whole.
std::string DescribeOverrun(const Block& block) {
  const Tensor guards = DownloadGuards(block);
  const std::span<const uint8_t> before = guards.Elements<uint8_t>().first(kGuardBytes);
  const std::span<const uint8_t> after = guards.Elements<uint8_t>().last(kGuardBytes);
  // From the guard's far end towards the block.
  const auto reach = [&](auto far, auto near) -> size_t {
    return near - std::find_if(far, near, [&](uint8_t byte) { return byte != block.pattern; });
  };
  std::vector<std::string> sides;
  if (const size_t bytes = reach(before.begin(), before.end()))
    sides.push_back(Distance(bytes) + " before its start");
  if (const size_t bytes = reach(after.rbegin(), after.rend()))
    sides.push_back(Distance(bytes) + " past its end");
  return absl::StrJoin(sides, " and ");
}

std::string DescribeBlock(std::span<const Block> blocks, size_t index,
                          std::span<const AsyncValue> results) {
  const Block& block = blocks[index];
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].Holds<DeviceTensor>()) continue;
    const DeviceTensor& tensor = results[i].Get<DeviceTensor>();
    if (tensor.size() != 0 && tensor.buffer().get() == block.buffer.get())
      return absl::StrCat("result ", i, " (", tensor.TypeAndShape(), ")");
  }
  return absl::StrCat(block.is_scratch ? "scratch block " : "temporary tensor ",
                      std::ranges::count(blocks.first(index), block.is_scratch, &Block::is_scratch),
                      " (", block.size, " bytes)");
}

}  // namespace

class Guards::Hook final : public AllocationHook {
 public:
  BufferRef Allocate(Work& work, size_t size, bool is_scratch) override {
    const std::lock_guard lock(mutex);
    if (mode != Mode::kFaultsAndOverruns) return work.TakeBlock(size);
    const Block block = {work.TakeBlock(size + (2 * kGuardBytes)), size, is_scratch,
                         PatternOf(blocks.size())};
    const auto fill = [&](CUdeviceptr start, uint8_t byte, size_t count) {
      work.Check(driver.cuMemsetD8Async(start, byte, count, work.stream), "cuMemsetD8Async");
    };
    const CUdeviceptr start = block.buffer->address += kGuardBytes;
    fill(start - kGuardBytes, block.pattern, kGuardBytes);
    fill(start, kPoison, size);
    fill(start + size, block.pattern, kGuardBytes);
    return blocks.emplace_back(block).buffer;
  }

  std::mutex mutex;
  Mode mode = Mode::kFaults;
  std::vector<Block> blocks;
  std::bitset<Device::kMaxDevices> had_faulted;  // Only the runner's thread uses this.
};

Guards::Guards() : hook_(std::make_shared<Hook>()) {}

std::string_view Guards::ResourceName() { return AllocationHook::kResourceName; }

AsyncValue Guards::Resource() const { return MakeValue<std::shared_ptr<AllocationHook>>(hook_); }

void Guards::Begin(Mode mode) const {
  for (int number = 0; number < Device::kMaxDevices; ++number)
    hook_->had_faulted[number] = !FaultOf(number).ok();
  const std::lock_guard lock(hook_->mutex);
  hook_->mode = mode;
  hook_->blocks.clear();
}

Status Guards::NewFault() const {
  for (int number = 0; number < Device::kMaxDevices; ++number) {
    if (!hook_->had_faulted[number]) WEFT_RETURN_IF_ERROR(FaultOf(number));
  }
  return {};
}

Status Guards::Overruns(std::span<const AsyncValue> results) const try {
  std::unique_lock lock(hook_->mutex);
  const std::vector<Block> blocks = std::exchange(hook_->blocks, {});
  lock.unlock();
  std::vector<std::string> overruns;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (const std::string overrun = DescribeOverrun(blocks[i]); !overrun.empty())
      overruns.push_back(absl::StrCat(DescribeBlock(blocks, i, results), ", ", overrun));
  }
  if (overruns.empty()) return {};
  return {StatusCode::kOutOfRange, "wrote outside " + absl::StrJoin(overruns, "; and outside ")};
} catch (...) {
  return CurrentExceptionStatus();
}

}  // namespace weft::gpu
