// Turns a ProgramDef into the bytes of a .weft file.
#ifndef WEFT_EXECUTOR_FORMAT_WRITER_H_
#define WEFT_EXECUTOR_FORMAT_WRITER_H_

#include <string>

#include "weft/executor/program_def.h"
#include "weft/status.h"

namespace weft {

// Fails if VerifyProgram does, or if the index would pass 2 GiB. Equal programs give equal bytes.
Result<std::string> WriteProgram(const ProgramDef& program);

}  // namespace weft

#endif  // WEFT_EXECUTOR_FORMAT_WRITER_H_
