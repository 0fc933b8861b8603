// From the bytes of a file to a model.
#ifndef WEFT_COMPILER_ONNX_MODEL_FILE_H_
#define WEFT_COMPILER_ONNX_MODEL_FILE_H_

#include <string_view>

#include "weft/compiler/onnx/model.h"
#include "weft/compiler/source.h"

namespace weft::onnx {

inline constexpr std::string_view kTextExtension = ".onnxtxt";

// Reads ONNX's text syntax if the name ends in that. Throws StatusError, which says what the
// file is if it is something that people take for a model.
model::Model ParseModel(const Source& source);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_MODEL_FILE_H_
