#include "weft/kernels/ref/widened.h"

#include <cstring>
#include <utility>
#include <vector>

#include "weft/kernels/ref/elements.h"

namespace weft::tensor::ref {

Step WidenedStep(const Problem& problem, int64_t spare_count,
                 std::function<void(const Widened&)> compute) {
  const std::vector<TensorType> operands(problem.operands.begin(), problem.operands.end());
  const DType dtype = problem.results[0].dtype;
  const int64_t count = problem.results[0].elements();
  size_t scratch_bytes = ScratchFor({count, spare_count});
  for (const TensorType& operand : operands) scratch_bytes += ScratchFor({operand.elements()});

  const auto run = [=, compute = std::move(compute)](const StepCall& call) {
    Widened wide = {call};
    auto* next = call.data<std::byte>(operands.size() + 1);
    for (size_t i = 0; i < operands.size(); ++i) {
      const Row all = {0, operands[i].elements()};
      wide.operands[i] = std::exchange(next, next + ScratchFor({all.count}));
      VisitWide(operands[i].dtype, [&]<typename Wide>(Wide) {
        Load(operands[i].dtype, call.data(i), all, wide.operand<Wide>(i));
      });
    }
    wide.result_elements = std::memset(next, 0, ScratchFor({count}));
    wide.spare = next + ScratchFor({count});
    compute(wide);
    VisitWide(dtype, [&]<typename Wide>(Wide) {
      Store(wide.result<Wide>(), dtype, call.data(operands.size()), {0, count});
    });
  };
  return Step::Of(run, scratch_bytes);
}

}  // namespace weft::tensor::ref
