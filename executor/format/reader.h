// Turns the bytes of a .weft file, which need not be trusted, into a verified ProgramDef.
#ifndef WEFT_EXECUTOR_FORMAT_READER_H_
#define WEFT_EXECUTOR_FORMAT_READER_H_

#include <memory>
#include <string_view>

#include "weft/executor/program_def.h"
#include "weft/status.h"

namespace weft {

// Whether `bytes` are for ReadProgram rather than the compiler: a .weft file, even a damaged or cut
// one, or a BEF file of TFRT, which ReadProgram explains.
bool LooksCompiled(std::string_view bytes);

// Checks the header, version, checksum and structure, and then calls VerifyProgram.
//
// Strings and dense values in attributes point into `bytes`, and `owner`, which keeps those alive,
// is put in ProgramDef::storage. If `owner` is null, or `bytes` are not aligned to 8, a copy is
// used.
Result<ProgramDef> ReadProgram(std::string_view bytes, std::shared_ptr<const void> owner);

}  // namespace weft

#endif  // WEFT_EXECUTOR_FORMAT_READER_H_
