#include "weft/tools/cli/command_line.h"

int main(int argc, char** argv) { return weft::tools::WeftMain(argc, argv); }
