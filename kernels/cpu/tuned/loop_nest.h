// How the tuned kernels walk over tensors, and share the walk among threads.
#ifndef WEFT_KERNELS_CPU_TUNED_LOOP_NEST_H_
#define WEFT_KERNELS_CPU_TUNED_LOOP_NEST_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "weft/kernels/tensor/step.h"

namespace weft::tensor::tuned {

// Nested loops, with an offset into each of up to three tensors. A position counts the iterations
// of the innermost loop from the start of the whole nest.
class LoopNest {
 public:
  using Offsets = std::array<int64_t, 3>;
  struct Loop {
    int64_t extent;
    Offsets strides;
  };

  // Runs over `dims` in row-major order, with the offsets of row-major tensors that broadcast to
  // it.
  static LoopNest Broadcasting(std::span<const int64_t> dims,
                               std::span<const std::span<const int64_t>> tensors);

  // Adds a loop inside the others, merged with the last if it carries on where that one would.
  void Add(int64_t extent, const Offsets& strides);
  // Takes the innermost loop out.
  Loop Pop();

  // From the outermost. There is at least one.
  std::span<const Loop> loops() const { return loops_; }
  const Loop& innermost() const { return loops_.back(); }
  int64_t size() const { return size_; }

  Offsets OffsetsAt(int64_t position) const;

  // Covers the positions from `begin` up to `end` with calls of `body(position, offsets, count)`,
  // each for `count` iterations of the innermost loop.
  template <typename Body>
  void ForEachRun(int64_t begin, int64_t end, const Body& body) const {
    const int64_t extent = innermost().extent;
    const Loop& outer = loops_.size() > 1 ? loops_[loops_.size() - 2] : kOnce;
    while (begin < end) {
      // A small step starts at 0, and would notice the divisions.
      const int64_t column = begin == 0 ? 0 : begin % extent;
      int64_t row = begin == 0 ? 0 : begin / extent % outer.extent;
      Offsets offsets = begin == 0 ? Offsets() : OffsetsAt(begin);
      for (; row < outer.extent && begin < end; ++row) {
        body(begin, offsets, std::min(end - begin, extent - column));
        begin += extent - column;
        if (column != 0) break;
        for (size_t i = 0; i < offsets.size(); ++i) offsets[i] += outer.strides[i];
      }
    }
  }

  // Calls `body(position, offsets)` for each of those positions.
  template <typename Body>
  void ForEach(int64_t begin, int64_t end, const Body& body) const {
    ForEachRun(begin, end, [&](int64_t position, Offsets offsets, int64_t count) {
      for (const int64_t stop = position + count; position < stop; ++position) {
        body(position, offsets);
        for (size_t i = 0; i < offsets.size(); ++i) offsets[i] += innermost().strides[i];
      }
    });
  }

 private:
  static constexpr Loop kOnce = {1, {}};

  absl::InlinedVector<Loop, 3> loops_ = {kOnce};
  int64_t size_ = 1;
};

inline int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// For a buffer in scratch memory, so that the next one is aligned too.
inline size_t WholeCacheLines(size_t bytes) { return DivideUp(bytes, 64) * 64; }

int64_t Product(std::span<const int64_t> dims);
// In elements, of a row-major tensor.
Dims StridesOf(std::span<const int64_t> dims);

// The elements that one thread takes at a time: about 10 us of the cheapest kernels.
inline constexpr int64_t kElementsPerPiece = 1 << 15;

using PieceBody = absl::FunctionRef<void(int64_t begin, int64_t end)>;
void ShareOutPieces(const StepCall& call, int64_t count, int64_t elements_each, PieceBody body);

// Covers `count` items, each worth `elements_each`, with calls of `body(begin, end)` on any
// threads. The pieces do not depend on the number of threads.
template <typename Body>
void ForEachPiece(const StepCall& call, int64_t count, int64_t elements_each, const Body& body) {
  if (count * elements_each <= kElementsPerPiece) return body(0, count);
  ShareOutPieces(call, count, elements_each, body);
}

}  // namespace weft::tensor::tuned

#endif  // WEFT_KERNELS_CPU_TUNED_LOOP_NEST_H_
