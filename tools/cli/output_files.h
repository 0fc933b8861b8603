// Where `weft run --output-dir` puts each result.
#ifndef WEFT_TOOLS_CLI_OUTPUT_FILES_H_
#define WEFT_TOOLS_CLI_OUTPUT_FILES_H_

#include <span>
#include <string>
#include <vector>

namespace weft::tools {

// A different file name for each name, which is NAME.npy wherever it can be. Otherwise '/' and
// control characters become "%2F" and the like, a long name is cut, and one that is taken gets
// '~' and its position.
std::vector<std::string> OutputFileNames(std::span<const std::string> names);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_CLI_OUTPUT_FILES_H_
