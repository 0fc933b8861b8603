// Compiles long text a piece at a time. Parsed whole, an op takes up to 450 bytes; in a ProgramDef
// it takes 64.
#ifndef WEFT_COMPILER_PIECEWISE_H_
#define WEFT_COMPILER_PIECEWISE_H_

#include <cstddef>
#include <optional>
#include <string_view>

#include "mlir/IR/MLIRContext.h"
#include "weft/compiler/compile_options.h"
#include "weft/compiler/source.h"
#include "weft/executor/program_def.h"

namespace weft {

inline constexpr size_t kPieceSize = size_t{256} << 10;

// Parses each function body apart, cut between its ops about every `piece_size` bytes, and gives a
// program that does what the whole text would. A body that uses an alias is not cut out, nor one
// that has tensors, because the passes need it whole.
//
// It reports nothing. If the text is shorter than a piece or has an error, it gives nothing, and
// the caller parses the text whole.
std::optional<ProgramDef> EmitPiecewise(const Source& source, mlir::MLIRContext& context,
                                        size_t piece_size = kPieceSize,
                                        const CompileOptions& options = {});

}  // namespace weft

#endif  // WEFT_COMPILER_PIECEWISE_H_
