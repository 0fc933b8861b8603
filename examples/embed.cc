// Calls a compiled program: weft compile examples/fibonacci.mlir -o f.weft && embed f.weft
#include <iostream>

#include "weft/runtime.h"

int main(int argc, char** argv) try {
  const weft::HostContext host;
  if (!weft::RegisterBasicKernels(host.kernels()).ok() || argc != 2) return 2;
  const weft::Program program = weft::Program::LoadFile(host, argv[1]).value();
  const auto fibonacci = program.Find<int32_t(int32_t)>("fibonacci").value();
  std::cout << fibonacci.Call(20).value() << '\n';
} catch (const weft::StatusError& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
