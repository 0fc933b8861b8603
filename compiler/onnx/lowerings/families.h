// Each of these adds the lowerings of the file of its name.
#ifndef WEFT_COMPILER_ONNX_LOWERINGS_FAMILIES_H_
#define WEFT_COMPILER_ONNX_LOWERINGS_FAMILIES_H_

#include <string_view>

#include "weft/compiler/onnx/node.h"

namespace weft::onnx {

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";

void AddActivations(Lowerings& lowerings);
void AddAttention(Lowerings& lowerings);
void AddElementwise(Lowerings& lowerings);
void AddFeatures(Lowerings& lowerings);
void AddIndexing(Lowerings& lowerings);
void AddLinearModels(Lowerings& lowerings);
void AddNGrams(Lowerings& lowerings);
void AddNormalization(Lowerings& lowerings);
void AddOptimizers(Lowerings& lowerings);
void AddProducts(Lowerings& lowerings);
void AddQuantized(Lowerings& lowerings);
void AddRandom(Lowerings& lowerings);
void AddRecurrent(Lowerings& lowerings);
void AddReductions(Lowerings& lowerings);
void AddSampling(Lowerings& lowerings);
void AddShapes(Lowerings& lowerings);
void AddSignal(Lowerings& lowerings);
void AddTrees(Lowerings& lowerings);
void AddWindows(Lowerings& lowerings);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_LOWERINGS_FAMILIES_H_
