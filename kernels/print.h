// Text output for the printing kernels.
#ifndef WEFT_KERNELS_PRINT_H_
#define WEFT_KERNELS_PRINT_H_

#include <cstdio>
#include <initializer_list>
#include <string>
#include <string_view>

namespace weft {

// Writes `parts` and a newline in one call, so that lines from different threads do not mix.
void PrintLine(std::initializer_list<std::string_view> parts, std::FILE* stream = stdout);

// As C's %f and %e, in any locale.
std::string FormatFixed(double value);
std::string FormatScientific(double value);

}  // namespace weft

#endif  // WEFT_KERNELS_PRINT_H_
