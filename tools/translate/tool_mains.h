// TFRT's two tools that work on MLIR: see docs/migrating-from-tfrt.md. Each returns the exit
// status.
#ifndef WEFT_TOOLS_TRANSLATE_TOOL_MAINS_H_
#define WEFT_TOOLS_TRANSLATE_TOOL_MAINS_H_

namespace weft::tools {

int TfrtTranslateMain(int argc, char** argv);
int TfrtOptMain(int argc, char** argv);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_TRANSLATE_TOOL_MAINS_H_
