// The last step of the fuzzers that make a program.
#ifndef WEFT_FUZZ_BIND_H_
#define WEFT_FUZZ_BIND_H_

#include <string>

namespace weft {

// Loads `bytes` against the built-in kernels, and ignores the outcome. It runs nothing, because a
// valid program may sleep or loop for ever.
void Bind(std::string bytes);

}  // namespace weft

#endif  // WEFT_FUZZ_BIND_H_
