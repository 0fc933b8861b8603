// How an ONNX model becomes a function.
#ifndef WEFT_COMPILER_ONNX_IMPORT_OPTIONS_H_
#define WEFT_COMPILER_ONNX_IMPORT_OPTIONS_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace weft::onnx {

struct ImportOptions {
  // Whether any is set that makes sense only for a model.
  bool changes_model() const {
    return !dims.empty() || !overrides.empty() || !extra_outputs.empty();
  }

  // Fixes symbolic dimensions of the inputs, by name.
  std::map<std::string, int64_t> dims;
  // An input that has an initializer is a constant, and no argument, unless one of these names it.
  // Any other name is an error in the first, and is ignored in the second.
  std::vector<std::string> overrides;
  std::vector<std::string> given_inputs;
  // Tensors of the main graph that become results, after the model's own outputs.
  std::vector<std::string> extra_outputs;
};

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_IMPORT_OPTIONS_H_
