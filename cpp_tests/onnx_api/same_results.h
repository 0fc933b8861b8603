#ifndef WEFT_CPP_TESTS_ONNX_API_SAME_RESULTS_H_
#define WEFT_CPP_TESTS_ONNX_API_SAME_RESULTS_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "weft/onnx.h"

namespace weft::onnx {

// In the test's own folder.
std::filesystem::path WriteFile(const std::string& name, std::string_view contents);

// Runs two compiled programs on the same inputs. Each free extent is 0, 1 and 4 in turn, and floats
// are ordinary and then mixed with NaN, infinities and -0. Finite results may differ by `tolerance`
// times the largest, or by nothing if that is 0; a run may fail only for an extent below 4, and
// then both must.
void ExpectSameResults(const graph::Program& expected, const graph::Program& found,
                       double tolerance);

}  // namespace weft::onnx

#endif  // WEFT_CPP_TESTS_ONNX_API_SAME_RESULTS_H_
