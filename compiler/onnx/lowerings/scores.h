// What the regressors and classifiers of ai.onnx.ml share.
#ifndef WEFT_COMPILER_ONNX_LOWERINGS_SCORES_H_
#define WEFT_COMPILER_ONNX_LOWERINGS_SCORES_H_

#include <cstdint>
#include <string_view>

#include "weft/compiler/onnx/node.h"

namespace weft::onnx {

// The first input as [rows, features]: in f64 if it has that type, and otherwise in f32.
Value FeatureRows(const Node& n);

// Applies a `post_transform` to [rows, scores]. The default is the node's.
Value Transformed(const Node& n, Value scores, std::string_view transform);
Value Transformed(const Node& n, Value scores);

int64_t ClassCount(const Node& n);
// A classifier's two outputs: each row's label, and its transformed scores. The label is that of
// the class with the most votes, or if those are absent, with the best score.
Values Classified(const Node& n, Value scores, Value votes = {});

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_LOWERINGS_SCORES_H_
