// Between MLIR and .weft bytes. This header includes nothing of MLIR.
#ifndef WEFT_COMPILER_COMPILER_H_
#define WEFT_COMPILER_COMPILER_H_

#include <string>
#include <string_view>

#include "weft/compiler/compile_options.h"  // IWYU pragma: export
#include "weft/compiler/source.h"           // IWYU pragma: export
#include "weft/status.h"

namespace weft {

// Returns the bytes of a .weft file, or the errors found, chained and located. It needs no kernels:
// the binder looks for those. Columns on the first line do not count a byte order mark.
Result<std::string> Compile(const Source& source, const CompileOptions& options = {});

// Fails if a program that was compiled for `compiled_for` is not one for `wanted.target`. Either
// may be empty: a program with no tensor ops suits every valid target.
Status CheckCompiledFor(std::string_view compiled_for, const CompileOptions& wanted);

// Returns MLIR text that compiles to the same program as the .weft file `bytes`.
Result<std::string> Decompile(std::string_view bytes);

}  // namespace weft

#endif  // WEFT_COMPILER_COMPILER_H_
