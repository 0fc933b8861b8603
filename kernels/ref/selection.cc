// nonzero and non_max_suppression.
#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/walk.h"

namespace weft::tensor::ref {
namespace {

struct Box {
  // `numbers` are two corners, or a centre and then the sizes.
  Box(const double* numbers, bool has_centre) {
    for (size_t axis = 0; axis < 2; ++axis) {
      const double a = numbers[axis];
      const double b = numbers[axis + 2];
      low[axis] = has_centre ? a - (b / 2) : std::min(a, b);
      high[axis] = has_centre ? a + (b / 2) : std::max(a, b);
    }
  }

  double area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  std::array<double, 2> low;
  std::array<double, 2> high;
};

double IntersectionOverUnion(const Box& a, const Box& b) {
  double shared = 1;
  for (size_t axis = 0; axis < 2; ++axis)
    shared *=
        std::max(std::min(a.high[axis], b.high[axis]) - std::max(a.low[axis], b.low[axis]), 0.0);
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

// Chooses among the boxes of one image for one class.
struct Suppression {
  // Puts the chosen boxes at the start of `order`, and gives their number.
  int64_t Choose(const double* boxes, std::span<const double> scores, int64_t* order,
                 Progress& progress) const {
    int64_t candidates = 0;
    for (int64_t box = 0; box < std::ssize(scores); ++box) {
      if (scores[box] > score_threshold) order[candidates++] = box;
    }
    std::stable_sort(order, order + candidates,
                     [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });
    int64_t count = 0;
    for (int64_t i = 0; i < candidates && count < limit; ++i) {
      const Box box(boxes + (4 * order[i]), has_centres);
      const auto suppresses = [&](int64_t other) {
        const double overlap = IntersectionOverUnion(box, Box(boxes + (4 * other), has_centres));
        // A threshold that is an exact overlap has been rounded to f32.
        return is_f64 ? overlap > iou_threshold
                      : static_cast<float>(overlap) > static_cast<float>(iou_threshold);
      };
      if (std::none_of(order, order + count, suppresses)) order[count++] = order[i];
      progress.Add(count);
    }
    progress.Add(std::ssize(scores));
    return count;
  }

  bool has_centres;
  bool is_f64;
  int64_t limit;
  double iou_threshold;
  double score_threshold;
};

}  // namespace

Step MakeNonzero(const Problem& problem) {
  const TensorType input = problem.operands[0];
  const int64_t size = input.elements();
  const int64_t count = problem.results[0].dims[1];
  const auto run = [=](const StepCall& call) {
    const std::span flags(call.data<uint8_t>(2), size);
    VisitWide(input.dtype, [&]<typename Wide>(Wide) {
      std::array<Wide, 256> block;
      for (int64_t first = 0; first < size; first += block.size()) {
        const Row row = {first, std::min<int64_t>(block.size(), size - first)};
        Load(input.dtype, call.data(0), row, block.data());
        Store(block.data(), WEFT_DTYPE_I1, flags.data(), row);
      }
    });
    if (const int64_t found = std::ranges::count(flags, 1); found != count) {
      throw StatusError({StatusCode::kInvalidArgument, "'count' is " + std::to_string(count) +
                                                           ", but " + std::to_string(found) +
                                                           " elements are not 0"});
    }
    auto* column = call.data<int64_t>(1);
    for (int64_t place = 0; place < size; ++place) {
      if (flags[place] == 0) continue;
      int64_t rest = place;
      for (size_t axis = input.rank(); axis-- != 0; rest /= input.dims[axis])
        column[axis * count] = rest % input.dims[axis];
      ++column;
    }
  };
  return Step::Of(run, size);
}

Step MakeNonMaxSuppression(const Problem& problem) {
  const Op& op = problem.op;
  const DType dtype = problem.operands[0].dtype;
  const Suppression suppression = {op.Get<bool>("center_point_box"), dtype == WEFT_DTYPE_F64,
                                   op.Get<int64_t>("limit"), op.Get<double>("iou_threshold"),
                                   op.Get<double>("score_threshold")};
  const int64_t room = problem.results[0].elements();
  const int64_t images = room == 0 ? 0 : problem.operands[1].dims[0];
  const int64_t classes = problem.operands[1].dims[1];
  const int64_t count = room == 0 ? 0 : problem.operands[1].dims[2];
  const auto run = [=](const StepCall& call) {
    auto* boxes = call.data<double>(4);
    const std::span scores(boxes + (4 * count), count);
    int64_t* order = call.data<int64_t>(4) + (5 * count);
    auto* rows = call.data<int64_t>(2);
    std::fill_n(rows, room, 0);
    int64_t total = 0;
    Progress progress(call);
    for (int64_t image = 0; image < images; ++image) {
      Load(dtype, call.data(0), {image * 4 * count, 4 * count}, boxes);
      for (int64_t label = 0; label < classes; ++label) {
        Load(dtype, call.data(1), {((image * classes) + label) * count, count}, scores.data());
        for (const int64_t box :
             std::span(order, suppression.Choose(boxes, scores, order, progress)))
          std::ranges::copy(std::array{image, label, box}, rows + (3 * total++));
      }
    }
    *call.data<int64_t>(3) = total;
  };
  return Step::Of(run, ScratchFor({4 * count, count, count}));
}

}  // namespace weft::tensor::ref
