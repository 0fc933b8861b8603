// Compiles very long functions a piece at a time. MLIR's parser holds about 450 bytes for each op
// of a function until its end; the ProgramDef needs 64.
#ifndef WEFT_COMPILER_PIECEWISE_H_
#define WEFT_COMPILER_PIECEWISE_H_

#include <cstddef>
#include <optional>
#include <string_view>

#include "mlir/IR/MLIRContext.h"
#include "weft/executor/program_def.h"

namespace weft {

inline constexpr size_t kPieceSize = size_t{256} << 10;

// Cuts function bodies between ops, about every `piece_size` bytes of text, and gives a program
// that does what the whole text would. It reports nothing, and gives nothing if no body is that
// long, if one of those uses an alias, or if there is an error: the caller then parses the text
// whole.
std::optional<ProgramDef> EmitPiecewise(std::string_view name, std::string_view text,
                                        mlir::MLIRContext& context, size_t piece_size = kPieceSize);

}  // namespace weft

#endif  // WEFT_COMPILER_PIECEWISE_H_
