// How an ONNX model becomes a function.
#ifndef WEFT_COMPILER_ONNX_IMPORT_OPTIONS_H_
#define WEFT_COMPILER_ONNX_IMPORT_OPTIONS_H_

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/onnx_options.h"  // IWYU pragma: export

namespace weft::onnx {

// A model as the patterns leave it. See PreparedModel.
struct ModelSummary {
  std::vector<std::string> output_names;
  std::map<std::string, size_t> op_counts;
};

struct ImportOptions : PrepareOptions {
  // Whether any is set that makes sense only for a model.
  bool changes_model() const { return PrepareOptions() != *this; }

  // As `overrides`, but a name that is not of an input with an initializer is ignored.
  std::vector<std::string> given_inputs = {};
  ModelSummary* summary = nullptr;  // Is filled in, unless it is null.
  // If set, gives the rank of an input that declares no shape, or nothing if it cannot say.
  std::function<std::optional<size_t>(std::string_view name)> rank_of = {};
};

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_IMPORT_OPTIONS_H_
