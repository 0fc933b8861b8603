// Prints a table of figures beside their targets.
#ifndef WEFT_BENCHMARKS_REPORT_H_
#define WEFT_BENCHMARKS_REPORT_H_

#include <format>
#include <iostream>
#include <string_view>

namespace weft::bench {

inline void PrintHeading() { std::cout << std::format("\n{:>66}     target\n", "measured"); }

inline void Print(std::string_view what, double figure, std::string_view unit,
                  std::string_view target) {
  std::cout << std::format("{:<58} {:>7.2f} {:<3} {}\n", what, figure, unit, target) << std::flush;
}

}  // namespace weft::bench

#endif  // WEFT_BENCHMARKS_REPORT_H_
