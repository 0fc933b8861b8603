// dft. A length that is not a power of 2 becomes a convolution of one that is, as Bluestein showed.
#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <numbers>
#include <span>
#include <utility>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/walk.h"
#include "weft/kernels/ref/widened.h"
#include "weft/tensor/ops/geometry.h"

namespace weft::tensor::ref {
namespace {

using Complex = std::complex<double>;

// exp(-2 pi i * part / whole), exactly so at each quarter turn.
Complex Turn(int64_t part, int64_t whole) {
  const Complex within =
      std::polar(1.0, -std::numbers::pi / 2 * static_cast<double>(4 * part % whole) /
                          static_cast<double>(whole));
  constexpr std::array<Complex, 4> kQuarters = {{{1, 0}, {0, -1}, {-1, 0}, {0, 1}}};
  return within * kQuarters[4 * part / whole];
}

// The forward transform of one length, with its tables.
class Transform {
 public:
  // In wide values.
  static int64_t MemoryFor(int64_t length) {
    ScratchFor({length});
    return 8 * PaddedLength(length);
  }

  Transform(int64_t length, void* memory, Progress& progress)
      : progress_(progress),
        work_(static_cast<Complex*>(memory), PaddedLength(length)),
        turns_(work_.data() + work_.size(), work_.size() / 2),
        filter_(work_.data() + (2 * work_.size()), work_.size()),
        chirp_(work_.data() + (3 * work_.size()), length) {
    for (size_t i = 0; i < turns_.size(); ++i) turns_[i] = Turn(i, work_.size());
    if (work_.size() == chirp_.size()) return;
    std::ranges::fill(filter_, Complex());
    for (int64_t i = 0, square = 0; i < length; square = (square + (2 * i++) + 1) % (2 * length)) {
      chirp_[i] = Turn(square, 2 * length);
      filter_[i] = filter_[(filter_.size() - i) % filter_.size()] = std::conj(chirp_[i]);
    }
    Butterflies(filter_);
  }

  // What Run transforms, in place.
  std::span<Complex> signal() const { return work_.first(chirp_.size()); }

  void Run() const {
    if (work_.size() == chirp_.size()) return Butterflies(work_);
    for (size_t i = 0; i < work_.size(); ++i)
      work_[i] = i < chirp_.size() ? work_[i] * chirp_[i] : Complex();
    Butterflies(work_);
    // Between two conjugations, the forward transform is the inverse.
    for (size_t i = 0; i < work_.size(); ++i) work_[i] = std::conj(work_[i] * filter_[i]);
    Butterflies(work_);
    for (size_t i = 0; i < chirp_.size(); ++i)
      work_[i] = std::conj(work_[i]) * chirp_[i] / static_cast<double>(work_.size());
  }

 private:
  static int64_t PaddedLength(uint64_t length) {
    return std::has_single_bit(length) ? length : std::bit_ceil(2 * length);
  }

  void Butterflies(std::span<Complex> values) const {
    const size_t size = values.size();
    for (size_t i = 1, reversed = 0; i < size; ++i) {
      for (size_t bit = size / 2; ((reversed ^= bit) & bit) == 0;) bit /= 2;
      if (i < reversed) std::swap(values[i], values[reversed]);
    }
    for (size_t half = 1; half < size; half *= 2) {
      const size_t stride = size / (2 * half);
      for (size_t first = 0; first < size; first += 2 * half) {
        for (size_t i = 0; i < half; ++i) {
          const Complex odd = values[first + half + i] * turns_[i * stride];
          values[first + half + i] = values[first + i] - odd;
          values[first + i] += odd;
        }
      }
      progress_.Add(size);
    }
  }

  Progress& progress_;
  std::span<Complex> work_;
  std::span<Complex> turns_;
  std::span<Complex> filter_;
  std::span<Complex> chirp_;
};

}  // namespace

Step MakeDft(const Problem& problem) {
  const TensorType& input = problem.operands[0];
  const size_t axis = AxisOf(problem.op, input.rank());
  const Split lanes(std::span(input.dims).first(input.rank() - 1), axis);
  const int64_t length = DftLength(problem.op, input);
  const int64_t kept = problem.results[0].dims[axis];
  const int64_t parts_in = input.dims.back();
  const int64_t parts_out = problem.results[0].dims.back();
  const bool is_inverse = problem.op.Get<bool>("inverse");
  const bool is_half_given = is_inverse && problem.op.Get<bool>("onesided");
  const int64_t given = std::min(lanes.extent, is_half_given ? (length / 2) + 1 : length);
  // The inverse conjugates what goes in and what comes out.
  const double sign = is_inverse ? -1 : 1;
  const double divisor = is_inverse ? static_cast<double>(length) : 1;

  return WidenedStep(problem, Transform::MemoryFor(length), [=](const Widened& wide) {
    Progress progress(wide.call);
    const Transform transform(length, wide.spare, progress);
    const std::span signal = transform.signal();
    ForEachLane(wide.call, lanes, kept, [&](Row from, Row to) {
      std::ranges::fill(signal, Complex());
      for (int64_t i = 0; i < given; ++i) {
        const double* parts = wide.operand(0) + ((from.first + (i * from.stride)) * parts_in);
        signal[i] = {parts[0], parts_in == 2 ? sign * parts[1] : 0};
        if (is_half_given) signal[(length - i) % length] = std::conj(signal[i]);
      }
      transform.Run();
      for (int64_t i = 0; i < kept; ++i) {
        double* parts = wide.result() + ((to.first + (i * to.stride)) * parts_out);
        parts[0] = signal[i].real() / divisor;
        if (parts_out == 2) parts[1] = sign * signal[i].imag() / divisor;
      }
    });
  });
}

}  // namespace weft::tensor::ref
