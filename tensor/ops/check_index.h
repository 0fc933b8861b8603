#ifndef WEFT_TENSOR_OPS_CHECK_INDEX_H_
#define WEFT_TENSOR_OPS_CHECK_INDEX_H_

#include <cstdint>
#include <string>

#include "weft/status.h"

namespace weft::tensor {

// The position that `index` names along an axis. Throws StatusError if there is none.
inline int64_t CheckIndex(uint64_t index, bool is_signed, int64_t extent) {
  const bool is_negative = is_signed && static_cast<int64_t>(index) < 0;
  const uint64_t position = is_negative ? index + extent : index;
  if (position < static_cast<uint64_t>(extent)) return static_cast<int64_t>(position);
  throw StatusError({StatusCode::kOutOfRange,
                     "the index " +
                         (is_negative ? "-" + std::to_string(-index) : std::to_string(index)) +
                         " is out of range for an axis of extent " + std::to_string(extent)});
}

}  // namespace weft::tensor

#endif  // WEFT_TENSOR_OPS_CHECK_INDEX_H_
