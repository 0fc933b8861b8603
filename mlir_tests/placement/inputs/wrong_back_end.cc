// Claims a leaky_relu with one slope, and gives zeros for it.
#include <algorithm>
#include <vector>

#include "weft/back_end.h"
#include "weft/plugin.h"

namespace {

struct Wrong {
  static weft::Status CheckOptions(const weft::BackEndOptions& /*options*/) { return {}; }
  static bool Claims(const weft::Subgraph& /*graph*/, const weft::SubgraphOp& op) {
    return op.name == "leaky_relu" && op.attributes.at("alpha").As<double>() == 0.5;
  }
  explicit Wrong(const weft::Subgraph& /*graph*/) {}

  static weft::Result<std::vector<weft::Tensor>> Run(const std::vector<weft::Tensor>& inputs,
                                                     weft::ExecutionContext context) {
    WEFT_ASSIGN_OR_RETURN(const weft::Tensor zeros,
                          weft::Tensor::Allocate(context, WEFT_DTYPE_F32, inputs.at(0).shape()));
    std::ranges::fill(zeros.Elements<float>(), 0.0F);
    return std::vector{zeros};
  }
};

weft::Status Register(weft::KernelRegistry registry) {
  return weft::RegisterBackEnd<Wrong>(registry, "wrong");
}

}  // namespace

WEFT_PLUGIN(Register);
