// resize, as a pass along each axis that changes.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/walk.h"
#include "weft/tensor/ops/geometry.h"

namespace weft::tensor::ref {
namespace {

// Takes an index of the result to a coordinate in the input: (index + lead) * above / below +
// shift. Dividing last keeps exact the coordinates that are whole or half, on which rounding turns.
struct Mapping {
  Mapping(const ResizeAxis& axis, std::string_view coordinates) {
    const auto input = static_cast<double>(axis.input);
    const auto output = static_cast<double>(axis.output);
    above = axis.scale == 0 ? input : 1;
    below = axis.scale == 0 ? output : axis.scale;
    if (axis.output == 1 &&
        (coordinates == "align_corners" || coordinates == "pytorch_half_pixel")) {
      above = 0;
    } else if (coordinates == "align_corners") {
      above = input - 1;
      below = output - 1;
    } else if (coordinates == "half_pixel_symmetric") {
      lead = 0.5 - (output / 2);
      shift = (input / 2) - 0.5;
    } else if (coordinates != "asymmetric") {
      lead = 0.5;
      if (coordinates != "tf_half_pixel_for_nn") shift = -0.5;
    }
  }

  double operator()(int64_t index) const {
    return ((static_cast<double>(index) + lead) * above / below) + shift;
  }

  double lead = 0;
  double above;
  double below;
  double shift = 0;
};

using Rounding = double (*)(double);

Rounding RoundingOf(const Op& op) {
  if (op.Get<std::string>("mode") == "linear") return [](double x) { return x; };
  const auto& name = op.Get<std::string>("rounding");
  if (name == "floor") return [](double x) { return std::floor(x); };
  if (name == "ceil") return [](double x) { return std::ceil(x); };
  if (name == "round_prefer_floor") return [](double x) { return std::ceil(x - 0.5); };
  return [](double x) { return std::floor(x + 0.5); };
}

struct Pass {
  // Only doubles are ever blended: other elements have whole coordinates.
  void Run(const StepCall& call, size_t size, const std::byte* from, std::byte* to,
           double* coordinates) const {
    const auto last = static_cast<double>(input.extent - 1);
    for (int64_t i = 0; i < output; ++i) coordinates[i] = std::clamp(round(mapping(i)), 0.0, last);
    Progress progress(call);
    for (int64_t outer = 0; outer < input.outer; ++outer) {
      for (const double coordinate : std::span(coordinates, output)) {
        const auto low = static_cast<int64_t>(coordinate);
        const double weight = coordinate - static_cast<double>(low);
        const int64_t first = ((outer * input.extent) + low) * input.inner;
        if (weight == 0) {
          CopyRow(size, from, {first, input.inner}, to);
        } else {
          const double* near = reinterpret_cast<const double*>(from) + first;
          for (int64_t i = 0; i < input.inner; ++i)
            reinterpret_cast<double*>(to)[i] =
                ((1 - weight) * near[i]) + (weight * near[i + input.inner]);
        }
        to += input.inner * size;
        progress.Add(input.inner);
      }
    }
  }

  Split input;
  int64_t output;
  Mapping mapping;
  Rounding round;
};

// Those that shrink come first, so that nothing is larger than both the operand and the result.
std::vector<Pass> PassesOf(const Problem& problem) {
  const PerAxis<ResizeAxis> axes = ResizeAxes(problem.op, problem.operands[0]);
  Dims dims = problem.operands[0].dims;
  std::vector<Pass> passes;
  for (const bool shrinks : {true, false}) {
    for (size_t i = 0; i < axes.size(); ++i) {
      const ResizeAxis& axis = axes[i];
      const bool is_unchanged = axis.input == axis.output && (axis.scale == 0 || axis.scale == 1);
      if (is_unchanged || shrinks != (axis.output < axis.input)) continue;
      passes.push_back({Split(dims, i), axis.output,
                        Mapping(axis, problem.op.Get<std::string>("coordinates")),
                        RoundingOf(problem.op)});
      dims[i] = axis.output;
    }
  }
  return passes;
}

}  // namespace

Step MakeResize(const Problem& problem) {
  const std::vector<Pass> passes = PassesOf(problem);
  if (passes.empty()) return MakeBroadcast(problem);
  const DType dtype = problem.results[0].dtype;
  const bool is_linear = problem.op.Get<std::string>("mode") == "linear";
  const size_t size = is_linear ? sizeof(double) : DTypeSize(dtype);
  const int64_t input_count = problem.operands[0].elements();
  const int64_t output_count = problem.results[0].elements();
  // Of each of the two buffers between which the passes go, in doubles.
  const auto buffer = static_cast<int64_t>(
      ((ScratchFor({std::max(input_count, output_count)}) / 8 * size) + 7) / 8);

  const auto run = [=](const StepCall& call) {
    double* current = call.data<double>(2);
    double* next = current + buffer;
    double* coordinates = next + buffer;
    const auto* from = call.data<std::byte>(is_linear ? 2 : 0);
    if (is_linear) Load(dtype, call.data(0), {0, input_count}, current);
    for (const Pass& pass : passes) {
      const bool ends = !is_linear && &pass == &passes.back();
      auto* to = ends ? call.data<std::byte>(1) : reinterpret_cast<std::byte*>(next);
      pass.Run(call, size, from, to, coordinates);
      from = to;
      std::swap(current, next);
    }
    if (is_linear) Store(current, dtype, call.data(1), {0, output_count});
  };
  return Step::Of(run, ScratchFor({buffer, buffer, std::ranges::max(problem.results[0].dims)}));
}

}  // namespace weft::tensor::ref
