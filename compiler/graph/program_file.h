// Reads the file of a program or a model.
#ifndef WEFT_COMPILER_GRAPH_PROGRAM_FILE_H_
#define WEFT_COMPILER_GRAPH_PROGRAM_FILE_H_

#include <filesystem>

#include "weft/compiler/onnx/import.h"

namespace weft::graph {

// Errors are thrown.
onnx::ModelFile ReadFile(const std::filesystem::path& path);

}  // namespace weft::graph

#endif  // WEFT_COMPILER_GRAPH_PROGRAM_FILE_H_
