// Every function that weft loads succeeds and does nothing, unless answers.cc has one of its name.
#include "weft/gpu/driver/driver.h"

#define WEFT_SUCCEED(name)                                                   \
  [[gnu::weak]] WEFT_EXPORT CUresult Null##name() asm(WEFT_SYMBOL_OF(name)); \
  CUresult Null##name() { return CUDA_SUCCESS; }

WEFT_DRIVER_FUNCTIONS(WEFT_SUCCEED)
