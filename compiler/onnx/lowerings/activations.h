// The activations that are ops of their own, or that a recurrent op may name.
#ifndef WEFT_COMPILER_ONNX_LOWERINGS_ACTIVATIONS_H_
#define WEFT_COMPILER_ONNX_LOWERINGS_ACTIVATIONS_H_

#include <optional>
#include <string_view>

#include "weft/compiler/onnx/node.h"

namespace weft::onnx {

struct Activation {
  Value operator()(const Node& n, Value x) const {
    return formula(n, x, alpha.value_or(0), beta.value_or(0));
  }

  std::string_view name;
  Value (*formula)(const Node& n, Value x, double alpha, double beta);
  // Each is absent if the formula has no such parameter.
  std::optional<double> alpha;
  std::optional<double> beta;
};

// With its default parameters. Letter case does not matter. Refuses an unknown name.
Activation ActivationNamed(std::string_view name);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_LOWERINGS_ACTIVATIONS_H_
