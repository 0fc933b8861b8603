// TFRT's two tools that work on MLIR: see docs/migrating-from-tfrt.md. Each returns the exit
// status.
#ifndef WEFT_COMPILER_TOOL_MAINS_H_
#define WEFT_COMPILER_TOOL_MAINS_H_

namespace weft {

int TfrtTranslateMain(int argc, char** argv);
int TfrtOptMain(int argc, char** argv);

}  // namespace weft

#endif  // WEFT_COMPILER_TOOL_MAINS_H_
