// The `weft` program.
#ifndef WEFT_TOOLS_CLI_COMMAND_LINE_H_
#define WEFT_TOOLS_CLI_COMMAND_LINE_H_

namespace weft::tools {

// Returns the exit status: 0, 1 for a bad program, bad input or failed kernel, or 2 for bad usage.
int WeftMain(int argc, char** argv);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_CLI_COMMAND_LINE_H_
