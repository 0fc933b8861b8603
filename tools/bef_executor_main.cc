#include "weft/tools/driver/driver.h"

int main(int argc, char** argv) { return weft::tools::BefExecutorMain(argc, argv); }
