// Gives f16 and bf16 every f32 kernel, by converting whole tensors in scratch memory.
#include <vector>

#include "weft/kernels/cpu/tuned/block.h"
#include "weft/kernels/cpu/tuned/families.h"
#include "weft/kernels/cpu/tuned/loop_nest.h"

namespace weft::tensor::tuned {
namespace {

constexpr size_t kMostPlaces = kMostBlockOperands + 2;  // With the result and the scratch memory.

// An operand or the result.
struct Conversion {
  BlockFunction cast;  // Null if the tensor is not of 16-bit floats.
  int64_t elements;
  size_t offset;  // Of the f32 twin, in the scratch memory.
};

void Convert(const StepCall& call, const Conversion& conversion, const auto* from, auto* to) {
  if (conversion.cast == nullptr) return;
  ForEachPiece(call, conversion.elements, 1, [&](int64_t begin, int64_t end) {
    conversion.cast(from + begin, nullptr, nullptr, to + begin, end - begin, {});
  });
}

struct ThroughF32 {
  void operator()(const StepCall& call) const {
    const size_t result = conversions.size() - 1;
    const Place scratch = call.places[result + 1];
    std::array<Place, kMostPlaces> places;
    for (size_t i = 0; i <= result; ++i) {
      places[i] = conversions[i].cast == nullptr
                      ? call.places[i]
                      : Place{scratch.block, scratch.offset + conversions[i].offset};
    }
    places[result + 1] = {scratch.block, scratch.offset + twin_bytes};
    StepCall wide = call;
    wide.places = places.data();

    for (size_t i = 0; i < result; ++i)
      Convert(call, conversions[i], call.data<uint16_t>(i), wide.data<float>(i));
    step.run(step.state.get(), wide);
    Convert(call, conversions[result], wide.data<float>(result), call.data<uint16_t>(result));
  }

  Step step;
  std::vector<Conversion> conversions;
  size_t twin_bytes = 0;
};

}  // namespace

std::optional<Step> MakeStepThroughF32(const Problem& problem, StepMaker* make) {
  const size_t count = problem.operands.size();
  if (count > kMostBlockOperands || problem.results.size() != 1) return std::nullopt;
  const DType narrow = problem.operands.back().dtype;
  std::vector<TensorType> types(problem.operands.begin(), problem.operands.end());
  types.push_back(problem.results[0]);

  ThroughF32 body;
  for (size_t i = 0; i <= count; ++i) {
    body.conversions.push_back({nullptr, types[i].elements(), body.twin_bytes});
    if (types[i].dtype != narrow) continue;
    if (types[i].elements() > int64_t{1} << 56) return std::nullopt;  // The sizes would overflow.
    types[i].dtype = WEFT_DTYPE_F32;
    body.conversions[i].cast = i == count ? FindCastKernel(WEFT_DTYPE_F32, narrow).block
                                          : FindCastKernel(narrow, WEFT_DTYPE_F32).block;
    body.twin_bytes += WholeCacheLines(types[i].bytes());
  }

  const std::array<const void*, kMostBlockOperands> no_constants = {};
  std::optional<Step> step =
      make({problem.op, std::span(types).first(count), std::span(types).last(1),
            std::span(no_constants).first(count), problem.threads});
  if (!step) return std::nullopt;
  const size_t scratch_bytes = body.twin_bytes + step->scratch_bytes;
  body.step = std::move(*step);
  return Step::Of(std::move(body), scratch_bytes);
}

}  // namespace weft::tensor::tuned
