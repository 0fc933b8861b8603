// Checks that a ProgramDef keeps the promises of program_def.h.
#ifndef WEFT_EXECUTOR_FORMAT_VERIFIER_H_
#define WEFT_EXECUTOR_FORMAT_VERIFIER_H_

#include <cstdint>

#include "weft/executor/program_def.h"
#include "weft/status.h"

namespace weft {

// How deep regions may nest below a named function, and arrays in an attribute.
inline constexpr uint32_t kMaxRegionDepth = 100;
inline constexpr uint32_t kMaxAttributeDepth = 100;
// How many bytes the dense values that repeat one element may stand for, in a whole program.
inline constexpr uint64_t kMaxRepeatedBytes = uint64_t{1} << 30;

// Fails if `bytes` pass that limit.
Status CheckRepeatedBytes(uint64_t bytes);

// After success every id and range in `program` may be used without a check, and walking all of its
// ops, regions and arrays takes linear time: an array is an element of at most one other array.
//
// It knows no op by name, so it does not check an op's operands, attributes or results against what
// the op needs. The binder does that.
Status VerifyProgram(const ProgramDef& program);

}  // namespace weft

#endif  // WEFT_EXECUTOR_FORMAT_VERIFIER_H_
