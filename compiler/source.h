// What the compiler is given.
#ifndef WEFT_COMPILER_SOURCE_H_
#define WEFT_COMPILER_SOURCE_H_

#include <string_view>

namespace weft {

struct Source {
  std::string_view name;      // What locations and errors call the file.
  std::string_view contents;  // MLIR text or bytecode.
  // The files of GPU code that the program names must be inside this folder, and their paths are
  // relative to it. If it is empty, no file is read, and naming one is an error.
  std::string_view folder = {};
};

}  // namespace weft

#endif  // WEFT_COMPILER_SOURCE_H_
