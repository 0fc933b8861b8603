#include "weft/compiler/onnx/lowerings/families.h"

namespace weft::onnx {

void AddOpLowerings(Lowerings& lowerings) {
  for (const auto add :
       {AddActivations, AddAttention, AddElementwise, AddFeatures, AddIndexing, AddLinearModels,
        AddNGrams, AddNormalization, AddOptimizers, AddProducts, AddQuantized, AddRandom,
        AddRecurrent, AddReductions, AddSampling, AddShapes, AddSignal, AddTrees, AddWindows})
    add(lowerings);
}

}  // namespace weft::onnx
