#include "weft/tools/driver/driver.h"

int main() { return weft::tools::CodeSizeTestDriverMain(); }
