// A library that is not a plugin, with one function.
void ENTRY(void) {}
