#include "weft/compiler/tool_mains.h"

int main(int argc, char** argv) { return weft::TfrtTranslateMain(argc, argv); }
