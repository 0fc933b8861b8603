// Between MLIR and .weft bytes. This header includes nothing of MLIR.
#ifndef WEFT_COMPILER_COMPILER_H_
#define WEFT_COMPILER_COMPILER_H_

#include <string>
#include <string_view>

#include "weft/compiler/source.h"  // IWYU pragma: export
#include "weft/status.h"

namespace weft {

// Returns the bytes of a .weft file, or the errors found, chained and located. It needs no kernels:
// the binder looks for those. Columns on the first line do not count a byte order mark.
Result<std::string> Compile(const Source& source);

// Returns MLIR text that compiles to the same program as the .weft file `bytes`.
Result<std::string> Decompile(std::string_view bytes);

}  // namespace weft

#endif  // WEFT_COMPILER_COMPILER_H_
