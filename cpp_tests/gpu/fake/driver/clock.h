// Vector clocks. A timeline is a sequence of operations, each of which waits for the one before.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_DRIVER_CLOCK_H_
#define WEFT_CPP_TESTS_GPU_FAKE_DRIVER_CLOCK_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::fake_cuda {

// An operation, by its place on a timeline, counted from 1. Every clock covers tick 0.
struct Epoch {
  size_t timeline = 0;
  uint64_t tick = 0;
};

// A set of operations that has the start of each timeline.
class Clock {
 public:
  uint64_t operator[](size_t timeline) const {
    return timeline < ticks_.size() ? ticks_[timeline] : 0;
  }
  const std::vector<uint64_t>& ticks() const { return ticks_; }

  bool Covers(Epoch epoch) const { return epoch.tick <= (*this)[epoch.timeline]; }
  bool Covers(const Clock& other) const {
    for (size_t i = 0; i < other.ticks_.size(); ++i) {
      if (other.ticks_[i] > (*this)[i]) return false;
    }
    return true;
  }

  void Add(Epoch epoch) {
    if (ticks_.size() <= epoch.timeline) ticks_.resize(epoch.timeline + 1);
    ticks_[epoch.timeline] = std::max(ticks_[epoch.timeline], epoch.tick);
  }
  void Add(const Clock& other) {
    for (size_t i = other.ticks_.size(); i-- > 0;) Add(Epoch{i, other.ticks_[i]});
  }

 private:
  std::vector<uint64_t> ticks_;
};

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_DRIVER_CLOCK_H_
