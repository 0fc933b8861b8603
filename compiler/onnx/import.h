// Compiles ONNX models: see docs/onnx.md. This header includes nothing of MLIR.
#ifndef WEFT_COMPILER_ONNX_IMPORT_H_
#define WEFT_COMPILER_ONNX_IMPORT_H_

#include <string>
#include <string_view>

#include "weft/compiler/compile_options.h"      // IWYU pragma: export
#include "weft/compiler/onnx/import_options.h"  // IWYU pragma: export
#include "weft/status.h"
#include "weft/tensor.h"

namespace weft::onnx {

// As a Source, but it owns the bytes, so that they can be freed once they have been parsed.
struct ModelFile {
  std::string name;
  std::string contents;
  std::string folder = {};  // Where its external data is. If it is empty, none is read.
};

// Whether the file is meant as a model and not as MLIR, by its name or its first byte.
bool IsModelFile(std::string_view name, std::string_view contents);

// Returns the bytes of a .weft file, whose function is `main`, or an error located at the file.
Result<std::string> CompileModel(ModelFile file, const ImportOptions& import = {},
                                 const CompileOptions& options = {});

// Reads a TensorProto, as in the .pb files of ONNX's tests. An error does not name the file.
Result<Tensor> ReadTensorProto(std::string_view bytes);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_IMPORT_H_
