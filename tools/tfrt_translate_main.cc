#include "weft/tools/translate/tool_mains.h"

int main(int argc, char** argv) { return weft::tools::TfrtTranslateMain(argc, argv); }
